# frozen_string_literal: true

require "sgc/native"

module SGC
  module CU
    # Named ranges on the timeline of Nsight Systems and Nsight Compute. Without a profiler they do nothing.
    module NVTX
      # @param name [String, Symbol]
      # @return [Object] the block's value
      def self.range(name)
        id = Native.begin_range(name.to_s.encode(Encoding::UTF_8, invalid: :replace, undef: :replace))
        begin
          yield
        ensure
          Native.end_range(id)
        end
      end
    end
  end
end
