# frozen_string_literal: true

require "sgc/cu/event"

module SGC
  module CU
    # A queue of work that runs in order, beside the work of other streams.
    class CUStream
      include Handle

      class << self
        # Makes a stream. With a block, makes it current for the block, waits for its work, destroys it, and gives
        # the block's value.
        #
        # @param flags [Integer]
        # @param options [Hash] as for {#create}
        # @yieldparam stream [CUStream]
        # @return [CUStream, Object]
        def create(flags = 0, **options, &block)
          stream = new.create(flags, **options)
          return stream unless block

          begin
            stream.use(&block).tap { stream.synchronize unless stream.send(:empty_handle?) || stream.send(:recording?) }
          ensure
            stream.send(:release)
          end
        end

        # @return [CUStream] the stream of the innermost {#use} block, or else the default stream
        def current = Native.current_stream

        # @return [Range] the priorities that the device has, from the most urgent to the least
        def priorities = Native.context.send(:stream_priorities).then { |least, greatest| greatest..least }

        # Makes later work on the default stream wait for an event.
        #
        # @param event [CUEvent]
        # @param flags [Integer] 0
        # @return [nil]
        def wait_event(event, flags = 0)
          current.wait_event(event, flags)
          nil
        end
      end

      # @return [Integer, nil] the priority that it was made with
      attr_reader :priority

      # Makes a stream for this handle, in the current context.
      #
      # @param flags [Integer]
      # @param priority [Integer, :high, :low] lower numbers run first; it is clamped to {priorities}
      # @param non_blocking [Boolean] whether it runs without regard to the default stream
      # @return [self]
      def create(flags = 0, priority: 0, non_blocking: false)
        raise TypeError, "expected an Integer for flags, got #{flags.inspect}" unless flags.is_a?(Integer)

        @priority = priority_number(priority)
        native_create(non_blocking ? flags | 1 : flags, @priority)
        self
      end

      # Work already queued still runs.
      #
      # @return [nil]
      def destroy = native_destroy

      # Waits for its work. Other threads run meanwhile, and interrupts end the wait.
      #
      # @return [self]
      def synchronize
        native_synchronize
        self
      end

      # @return [Boolean] whether all its work has ended
      def query = native_query
      alias done? query

      # Makes later work wait for an event. If that was recorded in a capture, the later work is recorded too, as a
      # branch of the graph.
      #
      # @param event [CUEvent]
      # @param flags [Integer] 0
      # @return [self]
      def wait_event(event, flags = 0)
        raise Error.for_status(CUResult::ERROR_INVALID_VALUE, "wait_event takes no flags") unless flags.eql?(0)

        Native.wait_event(event, self)
        self
      end

      # Sends the block's launches and copies here, unless they name a stream. It does not wait for them.
      # Work outside the block is not affected, even while its fiber is suspended.
      #
      # @yieldparam stream [self]
      # @return [Object] the block's value
      def use
        previous = [Native.swap_stream(self)]
        yield self
      ensure
        Native.swap_stream(previous.first) if previous
      end

      # @return [Boolean] whether `other` is a handle of the same stream
      def ==(other) = equal?(other) || (CUStream === other && same_as?(other))

      # @return [CUContext]
      def context = native_context

      private

      def release
        destroy if !empty_handle? && context.alive?
      end

      def priority_number(priority)
        case priority
        when 0 then 0
        when :high then self.class.priorities.min
        when :low then self.class.priorities.max
        when Integer then priority.clamp(self.class.priorities)
        else raise ArgumentError, "a priority is an Integer, :high or :low, not #{priority.inspect}"
        end
      end
    end
  end
end
