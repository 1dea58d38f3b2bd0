# frozen_string_literal: true

require "sgc/cu/handle"
require "sgc/results"

module SGC
  module CU
    # A point in a stream that can be waited for and timed.
    class CUEvent
      include Handle

      class << self
        # @param flags [Array<Symbol, Integer>] {CUEventFlags}
        # @return [CUEvent]
        def create(*flags) = new.create(flags)

        # @param start [CUEvent]
        # @param stop [CUEvent]
        # @return [Float] the milliseconds between two events that have been reached
        def elapsed_time(start, stop) = Native.elapsed_ms(start, stop)

        # Times the work that the block queues, on the device's clock, and waits for it. If the block's value is an
        # array, or an Array of them, their pending work is part of that.
        #
        # @param stream [CUStream, nil] made current for the block
        # @return [Float] milliseconds
        def measure(stream: nil)
          raise ArgumentError, "measure needs a block" unless block_given?
          raise TypeError, "expected a CUStream or nil for stream" unless stream.nil? || stream.is_a?(CUStream)

          stream ||= CUStream.current
          start, stop = stream.context.use { [create, create] }
          start.record(stream)
          stream.use { Results.evaluate(yield(stream)) }
          elapsed_time(start, stop.record(stream).synchronize)
        end
      end

      # Makes an event for this handle, in the current context.
      #
      # @param flags [Symbol, Integer, Array] {CUEventFlags}
      # @return [self]
      def create(flags = 0)
        native_create(CUEventFlags.number(flags))
        self
      end

      # @return [nil]
      def destroy = native_destroy

      # Puts the event after the work now in a stream.
      #
      # @param stream [CUStream, Object] anything else stands for the default stream
      # @return [self]
      def record(stream = nil)
        native_record(stream)
        self
      end

      # Waits until it is reached. Other threads run meanwhile, and interrupts end the wait.
      #
      # @return [self]
      def synchronize
        native_synchronize
        self
      end

      # @return [Boolean] whether it has been reached, or was never recorded
      def query = native_query
      alias done? query
    end
  end
end
