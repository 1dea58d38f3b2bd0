# frozen_string_literal: true

module SGC
  module Numo
    class NArray
      class << self
        # @return [Numeric] the bytes of one element
        def byte_size = self::ELEMENT_BYTE_SIZE

        # @param shape [Array<Integer>, Integer, nil] by default, one axis with as many elements as the String holds
        def from_binary(string, shape = nil)
          string = String.try_convert(string) or raise TypeError, "from_binary takes a String"
          new(shape || (string.bytesize * 8 / self::ELEMENT_BIT_SIZE)).tap { |array| array.store_binary(string) }
        end
        alias from_string from_binary
      end

      def byte_size = (size * type::ELEMENT_BIT_SIZE).fdiv(8).ceil

      def to_binary = Roam.contents(self).to_binary
      def to_string = to_binary

      # @return [Integer] the number of bytes that were read
      def store_binary(string, offset = 0)
        bytes = string.byteslice(offset, byte_size).to_s
        if offset.negative? || bytes.bytesize < byte_size
          raise ArgumentError, "the shape #{shape} takes #{byte_size} bytes, and there are too few from #{offset} on"
        end

        store(unpacked(bytes))
        byte_size
      end

      # @return [NArray] a copy with the bytes of each number reversed, which is marked as {#byte_swapped?}
      def swap_byte
        letter = { 2 => "S", 4 => "L", 8 => "Q" }[type::ELEMENT_BYTE_SIZE / (is_a?(Complexes) ? 2 : 1)]
        swapped = letter ? unpacked(to_binary.unpack("#{letter}<*").pack("#{letter}>*")) : dup
        (inplace? ? store(swapped) : swapped).tap { |result| result.byte_swapped = !byte_swapped? }
      end

      def byte_swapped? = defined?(@byte_swapped) ? @byte_swapped : false
      def network_order? = byte_swapped?
      def host_order? = !byte_swapped?
      alias little_endian? host_order?
      alias vacs_order? host_order?

      def to_host = byte_swapped? ? swap_byte : self
      alias to_vacs to_host

      def to_swapped = byte_swapped? ? self : swap_byte
      alias to_network to_swapped
      alias hton to_swapped

      # It is what Numo dumps: a version, the shape, flags and the elements.
      def marshal_dump = [1, shape, byte_swapped? ? 1 : 0, dumped_elements]

      def marshal_load(parts)
        unless parts in [1, Array, Integer, String | Array]
          raise ArgumentError, "this is not a dumped array of version 1"
        end

        initialize(parts[1])
        load_elements(parts[3])
        self.byte_swapped = true if parts[2].odd?
        self
      end

      protected

      attr_writer :byte_swapped

      private

      def unpacked(bytes) = Roam.unpack(bytes, shape, type::DTYPE)
      def dumped_elements = to_binary
      def load_elements(elements) = store_binary(elements)
    end
  end
end
