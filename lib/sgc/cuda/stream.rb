# frozen_string_literal: true

require "sgc/cuda/runtime"

module SGC
  # What the runtime's streams and events share. Each wraps the driver's handle, which is empty until `create`.
  module RuntimeHandle
    # @api private
    def self.event(event) = Runtime.expect(Cuda::CudaEvent, event).send(:handle)

    # Makes the handle null. Work already queued still runs.
    #
    # @return [nil]
    def destroy = call("destroying", &:destroy)

    # Waits for the stream's work, or for the event. Other threads run meanwhile.
    #
    # @return [self]
    def synchronize = tap { call("waiting for", &:synchronize) }

    # @return [Boolean] whether the stream's work has ended, or the event has been reached
    def query = call("querying", &:query)

    # @return [Address] the driver's handle, for other libraries; null if the wrapper is empty
    def to_api = handle.to_api
    alias to_ptr to_api

    # @return [String]
    def inspect = handle.inspect.sub(handle.class.name, self.class.to_s)

    private

    def call(verb) = Runtime.call("#{verb} #{noun}") { yield handle }
  end
  private_constant :RuntimeHandle

  module Cuda
    # A queue of work that runs in order, beside the work of other streams.
    class CudaStream
      include RuntimeHandle

      class << self
        # @return [CudaStream]
        def create = new.create

        # Makes later work on the default stream wait for an event.
        #
        # @param event [CudaEvent]
        # @param flags [Integer] 0
        # @return [nil]
        def wait_event(event, flags = 0)
          Runtime.call("queuing a wait") { CU::CUStream.wait_event(RuntimeHandle.event(event), flags) }
        end
      end

      # Makes a stream for this handle.
      #
      # @return [self]
      def create = tap { @handle = call("creating") { CU::CUStream.create } }

      # Makes later work wait for an event.
      #
      # @param event [CudaEvent]
      # @param flags [Integer] 0
      # @return [self]
      def wait_event(event, flags = 0)
        call("queuing a wait on") { |stream| stream.wait_event(RuntimeHandle.event(event), flags) }
        self
      end

      private

      def handle = @handle || CU::CUStream.new
      # The core asks this of a stream argument.
      alias cu_stream handle

      def noun = "a stream"
    end

    # A point in a stream that can be waited for and timed.
    class CudaEvent
      include RuntimeHandle

      class << self
        # @param flags [Array<Symbol, Integer>] {CudaEventFlags}
        # @return [CudaEvent]
        def create(*flags) = new.create(flags)

        # @param start [CudaEvent]
        # @param stop [CudaEvent]
        # @return [Float] the milliseconds between two events that have been reached
        def elapsed_time(start, stop)
          Runtime.call("timing") { CU::CUEvent.elapsed_time(RuntimeHandle.event(start), RuntimeHandle.event(stop)) }
        end
      end

      # Makes an event for this handle.
      #
      # @param flags [Symbol, Integer, Array] {CudaEventFlags}
      # @return [self]
      def create(flags = 0) = tap { @handle = call("creating") { CU::CUEvent.create(CudaEventFlags.number(flags)) } }

      # Puts the event after the work now in a stream.
      #
      # @param stream [CudaStream, Object] anything else stands for the default stream
      # @return [self]
      def record(stream = 0) = tap { call("recording") { |event| event.record(stream) } }

      private

      def handle = @handle || CU::CUEvent.new
      def noun = "an event"
    end
  end
end
