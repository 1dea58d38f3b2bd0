# frozen_string_literal: true

require "sgc/cu"
require "sgc/cuda/errors"

module SGC
  # What every part of the runtime API shares: the Ruby thread's state, and the translation of failures.
  # @api private
  module Runtime
    State = Struct.new(:last_error, :pending_launch, :device_chosen)

    class << self
      # A thread variable, so that the thread's fibers share it, as they share its context stack.
      def state
        thread = Thread.current
        thread.thread_variable_get(:sgc_cuda_runtime) || thread.thread_variable_set(:sgc_cuda_runtime, State.new(0))
      end

      # Runs a block of driver calls, and turns a failure into the runtime's.
      def call(operation)
        yield
      rescue CU::CUStandardError => e
        name = RuntimeStatus::BY_DRIVER_STATUS[e.status]
        fail_with(name || :UNKNOWN, "#{operation} failed: #{e.message}", (Cuda::Error::CudaStandardError unless name))
      end

      # Records the thread's last error, and raises it.
      #
      # @param name [Symbol] a `CudaError` member, less `ERROR_`
      def fail_with(name, message, error_class = nil)
        status = state.last_error = Cuda::CudaError[:"ERROR_#{name}"]
        error_class ||= Cuda::Error.const_get(RuntimeStatus.class_name(name))
        error = error_class.new("#{RuntimeStatus::TEXTS.fetch(status)} : #{message}")
        error.instance_variable_set(:@status, status)
        raise error
      end

      def expect(type, value)
        value.is_a?(type) ? value : raise(TypeError, "expected a #{type.name[/\w+\z/]}, got #{value.class}")
      end
    end
  end
  private_constant :Runtime
end
