# frozen_string_literal: true

require "sgc/memory/elements"

module SGC
  module Memory
    # A zero-filled host buffer of `:int`, `:long` or `:float` elements.
    class Buffer < Native::Pointer
      include IBuffer
      include Elements

      DTYPES = { int: :int32, long: :int64, float: :float32 }.freeze
      private_constant :DTYPES

      class << self
        # @param type [Symbol]
        # @return [Integer, nil] the bytes in one element, or nil for an unknown type
        def element_size(type) = DTYPES[type]&.then { Native.dtype_size(_1) }

        # @param type [:int, :long, :float]
        # @param values [Array<Numeric>]
        # @param options [Hash] as for {#initialize}
        # @return [Buffer]
        def from(type, values, **options)
          values = Elements.values_of(values)
          new(type, values.size, **options).send(:write_values, values)
        end

        # @param type [:int, :long, :float]
        # @param binary [String, IO::Buffer, #to_binary] packed elements
        # @param options [Hash] as for {#initialize}
        # @return [Buffer]
        def from_binary(type, binary, **options)
          binary, count = Elements.binary_of(binary, element_size(type) || 1, DTYPES.fetch(type, :int8))
          new(type, count, **options).send(:write_binary, binary)
        end
      end

      # @return [:int, :long, :float]
      attr_reader :type

      # @param type [:int, :long, :float]
      # @param count [Integer]
      # @param options [Hash] `page_locked:`, `mapped:` or `managed:`, as for {CU::MemoryBuffer}
      # @raise [RuntimeError] for another type
      def initialize(type, count, **options)
        super()
        raise "a Buffer holds :int, :long or :float, not #{type.inspect}" unless DTYPES.key?(type)

        allocate_elements(count, DTYPES.fetch(type), **options)
        @type = type
      end

      # @return [Integer]
      def address = native_address
    end
  end
end
