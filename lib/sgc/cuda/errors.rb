# frozen_string_literal: true

require "sgc/cuda/enums"

module SGC
  # The runtime's statuses under their CUDA 4 numbers, and the driver's statuses that each stands for.
  # @api private
  module RuntimeStatus
    # Number, `CudaError` member (less `ERROR_`), CUDA's text, and the driver's statuses.
    ROWS = [
      [1, :MISSING_CONFIGURATION, "__global__ function call is not configured"],
      [2, :MEMORY_ALLOCATION, "out of memory", 2],
      [3, :INITIALIZATION_ERROR, "initialization error", 3],
      [4, :LAUNCH_FAILURE, "unspecified launch failure", 700, 710, *714..719],
      [5, :PRIOR_LAUNCH_FAILURE, "unspecified launch failure in prior launch"],
      [6, :LAUNCH_TIMEOUT, "the launch timed out and was terminated", 702],
      [7, :LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch", 701],
      [8, :INVALID_DEVICE_FUNCTION, "invalid device function", 500],
      [9, :INVALID_CONFIGURATION, "invalid configuration argument"],
      [10, :INVALID_DEVICE, "invalid device ordinal", 101, 217],
      [11, :INVALID_VALUE, "invalid argument", 1],
      [12, :INVALID_PITCH_VALUE, "invalid pitch argument"],
      [13, :INVALID_SYMBOL, "invalid device symbol"],
      [14, :MAP_BUFFER_OBJECT_FAILED, "mapping of buffer object failed", 205],
      [15, :UNMAP_BUFFER_OBJECT_FAILED, "unmapping of buffer object failed", 206],
      [16, :INVALID_HOST_POINTER, "invalid host pointer"],
      [17, :INVALID_DEVICE_POINTER, "invalid device pointer"],
      [18, :INVALID_TEXTURE, "invalid texture reference"],
      [19, :INVALID_TEXTURE_BINDING, "texture is not bound to a pointer"],
      [20, :INVALID_CHANNEL_DESCRIPTOR, "invalid channel descriptor"],
      [21, :INVALID_MEMCPY_DIRECTION, "invalid copy direction for memcpy"],
      [22, :ADDRESS_OF_CONSTANT, "invalid address of constant"],
      [23, :TEXTURE_FETCH_FAILED, "fetch from texture failed"],
      [24, :TEXTURE_NOT_BOUND, "cannot fetch from a texture that is not bound"],
      [25, :SYNCHRONIZATION_ERROR, "incorrect use of __syncthreads()"],
      [26, :INVALID_FILTER_SETTING, "linear filtering not supported for non-float type"],
      [27, :INVALID_NORM_SETTING, "read as normalized float not supported for data type"],
      [28, :MIXED_DEVICE_EXECUTION, "device emulation mode and device execution mode cannot be mixed"],
      [29, :CUDART_UNLOADING, "driver shutting down", 4],
      [30, :UNKNOWN, "unknown error", 999],
      [31, :NOT_YET_IMPLEMENTED, "feature not yet implemented"],
      [32, :MEMORY_VALUE_TOO_LARGE, "memory size or pointer value too large to fit in 32 bit"],
      [33, :INVALID_RESOURCE_HANDLE, "invalid resource handle", 201, 400],
      [34, :NOT_READY, "device not ready", 600],
      [35, :INSUFFICIENT_DRIVER, "CUDA driver version is insufficient for CUDA runtime version", 34, 803, 804],
      [36, :SET_ON_ACTIVE_PROCESS, "cannot set while device is active in this process", 708],
      [37, :INVALID_SURFACE, "invalid surface reference"],
      [38, :NO_DEVICE, "no CUDA-capable device is detected", 100],
      [39, :ECC_UNCORRECTABLE, "uncorrectable ECC error encountered", 214],
      [40, :SHARED_OBJECT_SYMBOL_NOT_FOUND, "shared object symbol not found", 302],
      [41, :SHARED_OBJECT_INIT_FAILED, "shared object initialization failed", 301, 303],
      [42, :UNSUPPORTED_LIMIT, "limit is not supported on this architecture", 215],
      [43, :DUPLICATE_VARIABLE_NAME, "duplicate global variable looked up by string name"],
      [44, :DUPLICATE_TEXTURE_NAME, "duplicate texture looked up by string name"],
      [45, :DUPLICATE_SURFACE_NAME, "duplicate surface looked up by string name"],
      [46, :DEVICES_UNAVAILABLE, "CUDA-capable device(s) is/are busy or unavailable", 46],
      [47, :INVALID_KERNEL_IMAGE, "device kernel image is invalid", 200, 218, 222, 300],
      [48, :NO_KERNEL_IMAGE_FOR_DEVICE, "no kernel image is available for execution on the device", 209],
      [49, :INCOMPATIBLE_DRIVER_CONTEXT, "incompatible driver context", 709],
      [50, :PEER_ACCESS_ALREADY_ENABLED, "peer access is already enabled", 704],
      [51, :PEER_ACCESS_NOT_ENABLED, "peer access has not been enabled", 705],
      [54, :DEVICE_ALREADY_IN_USE, "exclusive-thread device already in use by a different thread", 216],
      [55, :PROFILER_DISABLED, "profiler disabled while using external profiling tool", 5],
      [56, :PROFILER_NOT_INITIALIZED, "profiler not initialized", 6],
      [57, :PROFILER_ALREADY_STARTED, "profiler already started", 7],
      [58, :PROFILER_ALREADY_STOPPED, "profiler already stopped", 8],
      [127, :STARTUP_FAILURE, "startup failure in cuda runtime"],
      [10_000, :API_FAILURE_BASE, "api failure base"]
    ].freeze

    TEXTS = ROWS.to_h { |number, _, text| [number, text] }.merge(0 => "no error").freeze
    BY_DRIVER_STATUS = ROWS.flat_map { |_, name, _, *statuses| statuses.product([name]) }.to_h.freeze

    # The class names that do not follow from the member's.
    IRREGULAR = {
      INITIALIZATION_ERROR: :CudaInitializationError, TEXTURE_NOT_BOUND: :CudaTextureNotFoundError,
      SYNCHRONIZATION_ERROR: :CudaSynchronizationError, ECC_UNCORRECTABLE: :CudaECCUncorrectableError,
      API_FAILURE_BASE: :CudaAPIFailureBaseError
    }.freeze

    def self.class_name(name) = IRREGULAR.fetch(name) { :"Cuda#{RuntimeEnum.send(:camel_case, name)}Error" }
  end
  private_constant :RuntimeStatus

  module Cuda
    # The runtime's status codes, numbered as in CUDA 4.
    class CudaError < RuntimeEnum
      members SUCCESS: 0, **RuntimeStatus::ROWS.to_h { |number, name| [:"ERROR_#{name}", number] }
      prefix "cuda"
      spellings cudaErrorECCUncorrectable: :ERROR_ECC_UNCORRECTABLE
    end

    # The 2010 name of {CudaError}.
    CudaError_t = CudaError

    # The runtime's exceptions: one class for each {CudaError}, directly under the root.
    module Error
      # The root of the runtime's exceptions, and the class of a failure that has no class of its own.
      class CudaStandardError < RuntimeError
        # @return [Integer, nil] the {CudaError} number; nil unless the gem raised the exception
        attr_reader :status
      end

      RuntimeStatus::ROWS.each { |_, name| const_set(RuntimeStatus.class_name(name), Class.new(CudaStandardError)) }
    end
  end
end
