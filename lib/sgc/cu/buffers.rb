# frozen_string_literal: true

require "sgc/memory"

module SGC
  # CUDA's driver API.
  module CU
    include Memory

    # A zero-filled host buffer of signed bytes, which wrap, and the parent of the typed buffers.
    class MemoryBuffer < Memory::MemoryPointer
      include Memory::IBuffer
      include Elements

      class << self
        # @return [Symbol] the elements' type
        def dtype = :int8

        # @return [Integer] the bytes in one element
        def element_size = Native.dtype_size(dtype)

        # @param values [Array<Numeric>]
        # @param options [Hash] as for {#initialize}
        # @return [MemoryBuffer] a buffer of this class
        def from(values, **options)
          values = Elements.values_of(values)
          new(values.size, **options).send(:write_values, values)
        end

        # @param binary [String, IO::Buffer, #to_binary] packed elements, or a Numo array of this type
        # @param options [Hash] as for {#initialize}
        # @return [MemoryBuffer] a buffer of this class
        def from_binary(binary, **options)
          binary, count = Elements.binary_of(binary, element_size, dtype)
          new(count, **options).send(:write_binary, binary)
        end
      end

      # @param count [Integer] the number of elements
      # @param options [Hash]
      # @option options [Boolean] :page_locked copied at full speed and asynchronously, and reachable by kernels
      # @option options [Boolean] :mapped the same as `:page_locked`
      # @option options [Boolean] :managed moves between host and device on demand; it ends with its context
      def initialize(count, options = {}) # rubocop:disable Lint/MissingSuper
        allocate_elements(count, self.class.dtype, **options)
      end
    end

    # A host buffer of `int`.
    class Int32Buffer < MemoryBuffer
      # The bytes in one element.
      ELEMENT_SIZE = 4

      # @return [Symbol]
      def self.dtype = :int32
    end

    # A host buffer of `long long`.
    class Int64Buffer < MemoryBuffer
      # The bytes in one element.
      ELEMENT_SIZE = 8

      # @return [Symbol]
      def self.dtype = :int64
    end

    # A host buffer of `float`.
    class Float32Buffer < MemoryBuffer
      # The bytes in one element.
      ELEMENT_SIZE = 4

      # @return [Symbol]
      def self.dtype = :float32
    end

    # A host buffer of `double`.
    class Float64Buffer < MemoryBuffer
      # The bytes in one element.
      ELEMENT_SIZE = 8

      # @return [Symbol]
      def self.dtype = :float64
    end
  end
end
