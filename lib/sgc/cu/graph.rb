# frozen_string_literal: true

require "sgc/cu/stream"

module SGC
  module CU
    # Launches and copies that were recorded once, and that replay far faster than they launch.
    #
    # A graph owns the memory and the modules that it uses. Numbers are fixed when it is recorded; the contents of
    # memory are read at each replay.
    class CUGraph
      # Records the block's work, in order, without running it.
      #
      # @yieldparam stream [CUStream] the recording stream, which is current for the block
      # @return [CUGraph]
      # @raise [CUStandardError] if the block waits, reads a result or copies pageable memory
      def self.capture(&block)
        raise ArgumentError, "capture needs a block" unless block
        raise ArgumentError, "a capture cannot begin inside another" if Native.capturing?

        stream = Native.begin_capture
        stream.dup.use(&block)
        new.tap { _1.send(:finish_capture, stream) }
      ensure
        Native.discard_capture(stream) if stream
      end

      # Queues a replay. It does not wait.
      #
      # @param stream [CUStream, nil]
      # @return [self]
      def launch(stream: nil)
        native_launch(stream)
        self
      end
      alias replay launch
      alias call launch

      # @return [Integer] the number of operations recorded
      def size = native_size

      # Lets go of the graph and what it owns, once queued replays have ended. It may be called twice.
      #
      # @return [nil]
      def destroy = native_destroy

      # @return [String]
      def inspect = "#<#{self.class} #{empty_handle? ? "empty" : "#{size} operations"}>"
    end
  end
end
