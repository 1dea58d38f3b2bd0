# frozen_string_literal: true

require "sgc/cu/handle"

module SGC
  module CU
    # A kernel. It keeps its module loaded.
    class CUFunction
      include Handle

      # @!method call(*args, grid:, block:, threads:, shared: 0, stream: nil, cooperative: false, cluster: nil)
      #   Checks the arguments against the kernel's signature, converts them, and queues a launch. It does not wait.
      #
      #   @param args [Array] numbers, {DeviceArray}s, pointers, page-locked or managed buffers, nil, {CUStruct}s,
      #     textures, surfaces, or packed Strings for structs
      #   @param grid [Integer, Array<Integer>, nil] blocks along up to three axes
      #   @param block [Integer, Array<Integer>, nil] threads in a block
      #   @param threads [Integer, Array<Integer>, nil] instead of `grid`: covers at least so many, and nothing for 0
      #   @param shared [Integer] bytes of dynamic shared memory for each block
      #   @param stream [CUStream, nil]
      #   @param cooperative [Boolean] whether all blocks are resident at once, so that they may wait for each other
      #   @param cluster [Integer, Array<Integer>, nil] blocks in a cluster, which reach each other's shared memory
      #   @return [nil]
      #   @raise [ArgumentError, TypeError, RangeError] naming the kernel and the parameter

      # @!method bind(grid: nil, block: nil, threads: nil, shared: 0, stream: nil, cooperative: false, cluster: nil)
      #   Reads the keywords of {#call} once, for a loop of many launches. Without `stream:`, each launch goes to the
      #   stream that is current then.
      #
      #   @return [Launcher]

      # A kernel with the shape of its launch, from {CUFunction#bind}. It keeps its module and its stream alive.
      #
      # @!method call(*args)
      #   As {CUFunction#call}, with no keywords.
      #   @return [nil]
      class Launcher
        # @return [Proc] a lambda that launches with its arguments
        def to_proc = method(:call).to_proc
      end

      # @return [String] the name as in the source
      def name = native_name

      # @return [String] the name and parameters, as far as they are known: `"scale(float* x, int n)"`
      def signature = native_signature

      # @param attribute [Symbol, Integer] a {CUFunctionAttribute}
      # @return [Integer]
      def attribute(attribute) = native_attribute(CUFunctionAttribute.number(attribute))

      # @param config [Symbol, Integer] a {CUFunctionCache}
      def cache_config=(config)
        native_set_cache_config(CUFunctionCache.number(config))
      end

      # @param block [Integer, Array<Integer>]
      # @param shared [Integer]
      # @return [Integer] how many such blocks one multiprocessor holds at once
      def occupancy(block:, shared: 0) = native_occupancy(block, shared)

      # @param shared [Integer]
      # @return [Integer] the largest block size among those that keep the most threads resident
      def best_block_size(shared: 0)
        most = attribute(:MAX_THREADS_PER_BLOCK)
        (32.step(most, 32).to_a << most).max_by { |block| [occupancy(block:, shared:) * block, block] }
      end

      # @param block [Integer, Array<Integer>]
      # @param shared [Integer]
      # @return [Integer] how many such blocks the device holds at once: the limit of a cooperative launch
      def resident_blocks(block:, shared: 0)
        occupancy(block:, shared:) * context.device.attribute(:MULTIPROCESSOR_COUNT)
      end

      # @return [CUContext]
      def context = native_context

      # @return [String]
      def inspect = empty_handle? ? super : "#<#{self.class} #{signature}>"
    end
  end
end
