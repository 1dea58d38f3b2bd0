# frozen_string_literal: true

require "sgc/cu/device_array"
require "sgc/cu/stream"

module SGC
  module CU
    # Launches and copies that were recorded once, and that replay far faster than they launch.
    #
    # A graph owns the memory and the modules that it uses. The contents of memory are read at each replay. Numbers and
    # addresses are fixed when it is recorded, but for its arguments.
    class CUGraph
      # Stands for an argument of a graph that is no array. It can only be given to a kernel, as it is.
      class Argument
        # @raise [TypeError] always
        def coerce(_other = nil)
          raise TypeError, "an argument of a graph has no value until it is replayed, so it can only be given to a " \
                           "kernel; compute with it there, or pass it as an array of one element"
        end
        alias to_f coerce
        alias to_i coerce
        %i[+ - * / ** -@].each { alias_method _1, :coerce }

        # @return [String]
        def inspect = "#<#{self.class}>"
      end

      class << self
        # Records the block's work without running it. A stream that waits for an event which the block has recorded
        # becomes a parallel branch of the graph.
        #
        # @param arguments [Array] values that {#launch} can replace: arrays, numbers, or any other that a kernel takes
        # @yield a stand-in for each argument, and then the recording stream, which is current for the block
        # @return [CUGraph]
        # @raise [CUStandardError] if the block waits, reads a result or copies pageable memory
        def capture(*arguments)
          raise ArgumentError, "capture needs a block" unless block_given?
          raise ArgumentError, "a capture cannot begin inside another" if Native.capturing?

          arrays = arguments.map { stand_in(_1) }
          stream = Native.begin_capture(arrays.compact)
          given = arguments.each_with_index.map { |value, at| arrays[at] || Native.graph_argument(stream, at, value) }
          stream.dup.use { |current| yield(*given, current) }
          new.tap { _1.send(:finish, stream, arguments) }
        ensure
          Native.discard_capture(stream) if stream
          arrays&.each { _1&.free }
        end

        # Inside a capture, records the block's work for each item as a branch of its own. The branches start after the
        # work so far, and later work waits for them all. Outside one, it runs the block for each item in turn.
        #
        # @param items [Enumerable]
        # @return [Array] the block's values
        def parallel(items, &block)
          raise ArgumentError, "parallel needs a block" unless block
          raise TypeError, "expected an Enumerable, such as an Array" unless Enumerable === items
          return items.map(&block).to_a unless Native.capturing?

          trunk = CUStream.current
          branches = items.to_a.map { |item| [Native.fork_capture(trunk), item] }
          values = branches.map { |branch, item| branch.use { yield item } }
          branches.each { |branch, _| trunk.wait_event(CUEvent.create.record(branch)) }
          values
        end

        private

        def stand_in(value) = (DeviceArray.empty(value.shape, dtype: value.dtype) if DeviceArray === value)
      end

      # Queues a replay. It does not wait.
      #
      # @param arguments [Array] one for each of {capture}'s, or none for those. An array has the same shape and dtype
      # @param stream [CUStream, nil]
      # @return [self]
      def launch(*arguments, stream: nil)
        arguments = arguments.empty? ? @arguments || arguments : checked(arguments)
        native_launch(stream, arguments, @array_places || [])
        self
      end
      alias replay launch
      alias call launch

      # @return [Integer] the number of operations recorded
      def size = native_size

      # Lets go of the graph and what it owns, once queued replays have ended. It may be called twice.
      #
      # @return [nil]
      def destroy
        @arguments = nil unless frozen?
        native_destroy
      end

      # @return [String]
      def inspect = "#<#{self.class} #{empty_handle? ? "empty" : "#{size} operations"}>"

      private

      def finish(stream, arguments)
        finish_capture(stream)
        @arguments = arguments.freeze
        @array_places = arguments.each_index.select { DeviceArray === arguments[_1] }
      end

      def checked(arguments)
        size
        unless arguments.size == @arguments.size
          raise ArgumentError, "wrong number of arguments (given #{arguments.size}, expected #{@arguments.size}) " \
                               "for the graph; they are those that CUGraph.capture was given"
        end
        @array_places.each { check_array(arguments[_1], @arguments[_1], "argument #{_1 + 1} of the graph") }
        arguments
      end

      def check_array(given, recorded, what)
        unless DeviceArray === given && given.dtype == recorded.dtype
          raise TypeError, "#{what} must be a #{recorded.dtype} DeviceArray, as when it was recorded"
        end
        return if given.shape == recorded.shape

        raise ArgumentError, "#{what} has the shape #{given.shape}, and was recorded with #{recorded.shape}; " \
                             "capture a graph for each shape"
      end
    end
  end
end
