# frozen_string_literal: true

require "sgc/cu"
require "sgc/cuda/device"
require "sgc/cuda/function"
require "sgc/cuda/memory"
require "sgc/cuda/stream"

module SGC
  # CUDA's runtime API, as a layer over {SGC::CU}. It needs no set-up: it works in the thread's current context, or
  # else in the primary context of the thread's device. Programs `include SGC::Cuda`.
  module Cuda
    include Memory

    module_function

    # @return [Integer] 1000 × major + 10 × minor of the newest CUDA that the driver supports
    def driver_version = Runtime.call("asking for the driver's version") { CU.driver_version }

    # @return [Integer] the same as {driver_version}, since NVIDIA's runtime library is not used
    def runtime_version = Cuda.driver_version

    # @return [Integer] the {CudaError} of this thread's latest failure, or 0; it is then cleared
    def get_last_error = Runtime.state.last_error.tap { Runtime.state.last_error = 0 }

    # @return [Integer] as {get_last_error}, without clearing it
    def peek_at_last_error = Runtime.state.last_error

    # @param error [Symbol, Integer] a {CudaError}
    # @return [String] CUDA's text for it
    def get_error_string(error) = RuntimeStatus::TEXTS.fetch(CudaError.number(error), "unrecognized error code").dup
  end
end
