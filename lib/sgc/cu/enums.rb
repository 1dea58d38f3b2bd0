# frozen_string_literal: true

require "sgc/enum"

module SGC
  module CU
    # What a texture gives for coordinates outside it.
    class CUAddressMode < Enum
      sequence :WRAP, :CLAMP, :MIRROR, :BORDER
    end

    # The type of a texture's elements.
    class CUArrayFormat < Enum
      members UNSIGNED_INT8: 1, UNSIGNED_INT16: 2, UNSIGNED_INT32: 3, SIGNED_INT8: 8, SIGNED_INT16: 9,
              SIGNED_INT32: 10, HALF: 16, FLOAT: 32
    end

    # Who may make contexts on a device. No current driver reports `EXCLUSIVE`.
    class CUComputeMode < Enum
      sequence :DEFAULT, :EXCLUSIVE, :PROHIBITED, :EXCLUSIVE_PROCESS
    end

    # Flags for {CUContext.create}.
    class CUContextFlags < Enum
      members SCHED_AUTO: 0, SCHED_SPIN: 1, SCHED_YIELD: 2, SCHED_BLOCKING_SYNC: 4, BLOCKING_SYNC: 4, MAP_HOST: 8,
              LMEM_RESIZE_TO_MAX: 16
    end

    # Questions for {CUDevice#attribute}, which also takes the number of any newer attribute.
    class CUDeviceAttribute < Enum
      members MAX_THREADS_PER_BLOCK: 1, MAX_BLOCK_DIM_X: 2, MAX_BLOCK_DIM_Y: 3, MAX_BLOCK_DIM_Z: 4,
              MAX_GRID_DIM_X: 5, MAX_GRID_DIM_Y: 6, MAX_GRID_DIM_Z: 7,
              MAX_SHARED_MEMORY_PER_BLOCK: 8, SHARED_MEMORY_PER_BLOCK: 8, TOTAL_CONSTANT_MEMORY: 9, WARP_SIZE: 10,
              MAX_PITCH: 11, MAX_REGISTERS_PER_BLOCK: 12, REGISTERS_PER_BLOCK: 12, CLOCK_RATE: 13,
              TEXTURE_ALIGNMENT: 14, GPU_OVERLAP: 15, MULTIPROCESSOR_COUNT: 16, KERNEL_EXEC_TIMEOUT: 17,
              INTEGRATED: 18, CAN_MAP_HOST_MEMORY: 19, COMPUTE_MODE: 20,
              MAXIMUM_TEXTURE1D_WIDTH: 21, MAXIMUM_TEXTURE2D_WIDTH: 22, MAXIMUM_TEXTURE2D_HEIGHT: 23,
              MAXIMUM_TEXTURE3D_WIDTH: 24, MAXIMUM_TEXTURE3D_HEIGHT: 25, MAXIMUM_TEXTURE3D_DEPTH: 26,
              MAXIMUM_TEXTURE2D_LAYERED_WIDTH: 27, MAXIMUM_TEXTURE2D_ARRAY_WIDTH: 27,
              MAXIMUM_TEXTURE2D_LAYERED_HEIGHT: 28, MAXIMUM_TEXTURE2D_ARRAY_HEIGHT: 28,
              MAXIMUM_TEXTURE2D_LAYERED_LAYERS: 29, MAXIMUM_TEXTURE2D_ARRAY_NUMSLICES: 29,
              SURFACE_ALIGNMENT: 30, CONCURRENT_KERNELS: 31, ECC_ENABLED: 32, PCI_BUS_ID: 33, PCI_DEVICE_ID: 34,
              TCC_DRIVER: 35, MEMORY_CLOCK_RATE: 36, GLOBAL_MEMORY_BUS_WIDTH: 37, L2_CACHE_SIZE: 38,
              MAX_THREADS_PER_MULTIPROCESSOR: 39, ASYNC_ENGINE_COUNT: 40, UNIFIED_ADDRESSING: 41,
              MAXIMUM_TEXTURE1D_LAYERED_WIDTH: 42, MAXINUM_TEXTURE1D_LAYERED_LAYERS: 43
      spellings MAXIMUM_TEXTURE1D_LAYERED_LAYERS: :MAXINUM_TEXTURE1D_LAYERED_LAYERS
    end

    # Flags for {CUEvent.create}.
    class CUEventFlags < Enum
      members DEFAULT: 0, BLOCKING_SYNC: 1, DISABLE_TIMING: 2
    end

    # Whether a texture interpolates.
    class CUFilterMode < Enum
      sequence :POINT, :LINEAR
    end

    # Questions for {CUFunction#attribute}.
    class CUFunctionAttribute < Enum
      sequence :MAX_THREADS_PER_BLOCK, :SHARED_SIZE_BYTES, :CONST_SIZE_BYTES, :LOCAL_SIZE_BYTES, :NUM_REGS,
               :PTX_VERSION, :BINARY_VERSION
    end

    # How on-chip memory is split between shared memory and the L1 cache.
    class CUFunctionCache < Enum
      sequence :PREFER_NONE, :PREFER_SHARED, :PREFER_L1
    end

    # What the driver loads when no machine code matches the card.
    class CUJitFallBack < Enum
      sequence :PREFER_PTX, :PREFER_BINARY
    end

    # Options of the driver's PTX compiler.
    class CUJitOption < Enum
      sequence :MAX_REGISTERS, :THREADS_PER_BLOCK, :WALL_TIME, :INFO_LOG_BUFFER, :INFO_LOG_BUFFER_SIZE_BYTES,
               :ERROR_LOG_BUFFER, :ERROR_LOG_BUFFER_SIZE_BYTES, :OPTIMIZATION_LEVEL, :TARGET_FROM_CUCONTEXT, :TARGET,
               :FALLBACK_STRATEGY
    end

    # Architectures that no current driver supports; kept as names only.
    class CUJitTarget < Enum
      sequence :COMPUTE_10, :COMPUTE_11, :COMPUTE_12, :COMPUTE_13, :COMPUTE_20, :COMPUTE_21
    end

    # The limits of {CUContext.limit}, in bytes.
    class CULimit < Enum
      sequence :STACK_SIZE, :PRINTF_FIFO_SIZE, :MALLOC_HEAP_SIZE
    end

    # Where memory lives.
    class CUMemoryType < Enum
      sequence :HOST, :DEVICE, :ARRAY, :UNIFIED, from: 1
    end

    # Questions for {CUDevicePtr#attribute}.
    class CUPointerAttribute < Enum
      sequence :CONTEXT, :MEMORY_TYPE, :DEVICE_POINTER, :HOST_POINTER, from: 1
    end

    # Flags for {CUTexRef#set_flags}.
    class CUTexRefFlags < Enum
      members READ_AS_INTEGER: 1, NORMALIZED_COORDINATES: 2, SRGB: 16
    end
  end
end
