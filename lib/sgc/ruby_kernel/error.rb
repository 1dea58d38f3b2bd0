# frozen_string_literal: true

module SGC
  # Ruby that cannot be compiled. The message shows the construct, and says what to write instead.
  class KernelError < StandardError
    # @return [String, nil]
    attr_reader :file

    # @return [Integer, nil]
    attr_reader :line

    def initialize(message = nil, file = nil, line = nil)
      super(message)
      @file = file
      @line = line
    end
  end
end
