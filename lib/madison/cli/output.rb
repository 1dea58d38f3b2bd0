# frozen_string_literal: true

require "io/console"
require "madison/whole_file"

module Madison
  class CLI
    # Where results go, and in what form.
    class Output
      WIDTH_OFF_A_TERMINAL = 160

      def initialize(options, inputs)
        @options = options
        @path = options[:output] unless options[:output] == "-"
        clash = @path && inputs.find { _1.same_file?(@path) }
        raise UsageError, "-o would overwrite the input #{clash.name}; choose another name" if clash
      end

      def terminal? = !@path && $stdout.tty?

      def format
        @options[:format] || Input::FORMATS[File.extname(@path.to_s).downcase] || (terminal? ? :table : :csv)
      end

      def width = (terminal? && $stdout.winsize[1].nonzero?) || WIDTH_OFF_A_TERMINAL

      # Yields the IO to write to.
      def open(&) = @path ? WholeFile.write(@path, &) : yield($stdout.binmode)
    end
  end
end
