# frozen_string_literal: true

require "sgc/enum"

module SGC
  # An enum of the runtime, whose members were spelled `:cudaMemcpyHostToDevice` in 2010 and `:HOST_TO_DEVICE` since.
  # @api private
  class RuntimeEnum < Enum
    class << self
      private

      def prefix(text) = spellings(**symbols.to_h { |symbol| [:"#{text}#{camel_case(symbol)}", symbol] })

      def camel_case(symbol) = symbol.to_s.split("_").map(&:capitalize).join
    end
  end
  private_constant :RuntimeEnum

  module Cuda
    # Flags of a CUDA array.
    class CudaArrayFlags < RuntimeEnum
      members DEFAULT: 0, LAYERED: 1, SURFACE_LOAD_STORE: 2
      prefix "cudaArray"
    end

    # The kind of number in a {CudaChannelFormatDesc}.
    class CudaChannelFormatKind < RuntimeEnum
      sequence :SIGNED, :UNSIGNED, :FLOAT, :None
      prefix "cudaChannelFormatKind"
      spellings NONE: :None
    end

    # Who may make contexts on a device. No current driver reports `EXCLUSIVE`.
    class CudaComputeMode < RuntimeEnum
      sequence :DEFAULT, :EXCLUSIVE, :PROHIBITED, :EXCLUSIVE_PROCESS
      prefix "cudaComputeMode"
    end

    # Flags for {CudaDevice.flags=}.
    class CudaDeviceFlags < RuntimeEnum
      members SCHEDULE_AUTO: 0, SCHEDULE_SPIN: 1, SCHEDULE_YIELD: 2, SCHEDULE_BLOCKING_SYNC: 4, BLOCKING_SYNC: 4,
              MAP_HOST: 8, LMEM_RESIZE_TO_MAX: 16
      prefix "cudaDevice"
    end

    # Flags for {CudaEvent.create}.
    class CudaEventFlags < RuntimeEnum
      members DEFAULT: 0, BLOCKING_SYNC: 1, DISABLE_TIMING: 2
      prefix "cudaEvent"
    end

    # How on-chip memory is split between shared memory and the L1 cache.
    class CudaFunctionCache < RuntimeEnum
      sequence :PREFER_NONE, :PREFER_SHARED, :PREFER_L1
      prefix "cudaFuncCache"
    end

    # The 2010 name of {CudaFunctionCache}.
    CudaFuncCache = CudaFunctionCache

    # Flags of page-locked memory.
    class CudaHostAllocFlags < RuntimeEnum
      members DEFAULT: 0, PORTABLE: 1, MAPPED: 2, WRITE_COMBINED: 4
      prefix "cudaHostAlloc"
    end

    # Flags of registered host memory.
    class CudaHostRegisterFlags < RuntimeEnum
      members DEFAULT: 0, PORTABLE: 1, MAPPED: 2
    end

    # The limits of {CudaDevice.limit}, in bytes.
    class CudaLimit < RuntimeEnum
      sequence :STACK_SIZE, :PRINTF_FIFO_SIZE, :MALLOC_HEAP_SIZE
      prefix "cudaLimit"
    end

    # Directions for {CudaMemory.memcpy}; `DEFAULT` works it out from the pointers.
    class CudaMemcpyKind < RuntimeEnum
      sequence :HOST_TO_HOST, :HOST_TO_DEVICE, :DEVICE_TO_HOST, :DEVICE_TO_DEVICE, :DEFAULT
      prefix "cudaMemcpy"
    end

    # Where memory lives.
    class CudaMemoryType < RuntimeEnum
      sequence :Host, :DEVICE, from: 1
      spellings HOST: :Host
    end

    # Formats of the command-line profiler.
    class CudaOutputMode < RuntimeEnum
      sequence :KEY_VALUE_PAIR, :CSV
    end

    # What a surface does for coordinates outside it.
    class CudaSurfaceBoundaryMode < RuntimeEnum
      sequence :ZERO, :CLAMP, :TRAP
      prefix "cudaBoundaryMode"
    end

    # How a surface gets its format.
    class CudaSurfaceFormatMode < RuntimeEnum
      sequence :FORCED, :AUTO
      prefix "cudaFormatMode"
    end

    # What a texture gives for coordinates outside it.
    class CudaTextureAddressMode < RuntimeEnum
      sequence :WRAP, :CLAMP, :MIRROR, :BORDER
      prefix "cudaAddressMode"
    end

    # Whether a texture interpolates.
    class CudaTextureFilterMode < RuntimeEnum
      sequence :POINT, :LINEAR
      prefix "cudaFilterMode"
    end

    # Whether a texture's integers are read as fractions.
    class CudaTextureReadMode < RuntimeEnum
      sequence :ELEMENT_TYPE, :NORMALIZED_FLOAT
      prefix "cudaReadMode"
    end
  end
end
