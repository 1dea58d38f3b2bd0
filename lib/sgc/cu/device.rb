# frozen_string_literal: true

require "sgc/cu/device_ptr"

module SGC
  module CU
    # A GPU, or the CPU device.
    class CUDevice
      PROPERTIES = {
        clock_rate: :CLOCK_RATE, max_threads_per_block: :MAX_THREADS_PER_BLOCK, mem_pitch: :MAX_PITCH,
        regs_per_block: :MAX_REGISTERS_PER_BLOCK, shared_mem_per_block: :MAX_SHARED_MEMORY_PER_BLOCK,
        simd_width: :WARP_SIZE, texture_align: :TEXTURE_ALIGNMENT, total_constant_memory: :TOTAL_CONSTANT_MEMORY,
        max_grid_size: %i[MAX_GRID_DIM_X MAX_GRID_DIM_Y MAX_GRID_DIM_Z],
        max_threads_dim: %i[MAX_BLOCK_DIM_X MAX_BLOCK_DIM_Y MAX_BLOCK_DIM_Z]
      }.freeze
      CAPABILITY = { major: 75, minor: 76 }.freeze
      private_constant :PROPERTIES, :CAPABILITY

      class << self
        # @return [Integer]
        def count = Native.device_count

        # @param index [Integer] from 0
        # @return [CUDevice]
        def get(index) = Native.device(index)

        # Allocates in the current context. The memory lives until {CUDevicePtr#free}, or until its context ends.
        #
        # @param nbytes [Integer]
        # @return [CUDevicePtr]
        def malloc(nbytes) = CUDevicePtr.new.mem_alloc(nbytes)

        # @param device [CUDevice] the current context's, if left out
        # @param peer [CUDevice]
        # @return [Boolean] whether the device's kernels can be given the peer's memory
        def can_access_peer?(device = CUContext.device, peer) = Native.device_peer?(device, peer) # rubocop:disable Style/OptionalArguments
      end

      # @return [String]
      def name = native_name

      # @return [Hash{Symbol => Integer}] `:major` and `:minor`
      def compute_capability = CAPABILITY.transform_values { native_attribute(_1) }

      # @param attribute [Symbol, Integer] a {CUDeviceAttribute}, or the number of a newer one
      # @return [Integer]
      def attribute(attribute) = native_attribute(CUDeviceAttribute.number(attribute))

      # @return [Hash{Symbol => Integer, Array<Integer>}] the main limits
      def properties
        PROPERTIES.transform_values { |names| names.is_a?(Array) ? names.map { attribute(_1) } : attribute(names) }
      end

      # @return [Integer] bytes
      def total_mem = Native.device_memory(self)

      # @return [CUContext] the context that the runtime API, and a thread without a context of its own, use
      def primary_context = Native.primary_context(self)

      # Waits for the primary context's work, and destroys it. Its objects raise from then on.
      #
      # @return [self]
      def reset
        native_reset
        self
      end

      # @param flags [Symbol, Integer, Array] the {CUContextFlags} of the primary context
      def flags=(flags)
        native_set_flags(CUContextFlags.number(flags))
      end

      # @return [Integer] the device's number
      def to_api = native_ordinal

      # @return [String]
      def inspect = "#<#{self.class} #{empty_handle? ? "empty" : to_api}>"
    end
  end
end
