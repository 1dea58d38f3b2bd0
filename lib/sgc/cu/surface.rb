# frozen_string_literal: true

require "sgc/cu/texels"

module SGC
  module CU
    # Texels that kernels read and write, passed for a `cudaSurfaceObject_t`.
    class CUSurface < Native::Texels
      include TexelMemory

      # @param array [DeviceArray] one to three axes of float32, float16 or integers of up to 32 bits, to copy
      # @param channels [1, 2, 4] if more than 1, the length of a further last axis
      def initialize(array, channels: 1)
        super()
        create(array, channels, nil)
      end
    end
  end
end
