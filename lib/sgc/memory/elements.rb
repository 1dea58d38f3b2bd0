# frozen_string_literal: true

require "sgc/memory/memory_pointer"

module SGC
  # The methods of every host buffer.
  module Elements
    include Enumerable

    # @return [Integer] the number of elements
    def size = element_count
    alias length size

    # @return [Symbol] the elements' type, such as `:float32`
    def dtype = element_type

    # @return [Integer] the bytes in one element
    def element_size = Native.dtype_size(dtype)

    # @return [Integer]
    def bytesize = size * element_size

    # @return [Integer, Float]
    # @raise [IndexError] outside `0...size`
    def [](index) = read_element(index)

    # An integer buffer drops a Float's fraction.
    #
    # @raise [IndexError] outside `0...size`
    # @raise [RangeError] if the number does not fit
    def []=(index, value)
      write_element(index, value)
    end

    # @return [Memory::MemoryPointer] the address of an element, which keeps the buffer's memory alive
    def offset(index) = Memory::MemoryPointer.new.send(:point_to, self, element_offset(index))

    # @return [Address]
    def ptr = Address.of(self)

    # @raise [TypeError] always, as a buffer owns its memory
    def ptr=(_address)
      raise TypeError, "a buffer owns its memory, and cannot be pointed elsewhere; use a MemoryPointer"
    end

    # @return [Address] where a copy of the address is held
    def ref = Address.cell_of(self)

    # @return [Integer] the address
    def to_api = native_address

    # @return [Boolean] false again once the context that locked it is destroyed; the contents stay
    def page_locked? = memory_kind == :page_locked

    # @return [Boolean]
    def managed? = memory_kind == :managed

    # @return [CU::CUDevicePtr] where kernels reach a page-locked or managed buffer
    # @raise [TypeError] for a pageable one
    def device_ptr
      kernel_address
      CU::CUDevicePtr.new(self)
    end

    # Queues a move of a managed buffer, ahead of its use.
    #
    # @param to [:device, :host, CU::CUDevice]
    # @param stream [CU::CUStream, nil]
    # @return [self]
    def prefetch(to = :device, stream: nil)
      CU::CUMemory.prefetch(self, to:, stream:)
      self
    end

    # @return [String] a copy of the bytes
    def to_binary = Native.read(self, bytesize)

    # @return [Array<Integer, Float>]
    def to_a = Native.unpack(to_binary, dtype)

    # @yieldparam element [Integer, Float]
    # @return [self, Enumerator]
    def each
      return enum_for(:each) { size } unless block_given?

      size.times { |index| yield self[index] }
      self
    end

    # @return [IO::Buffer] a view of the same memory, which keeps it alive
    def to_io_buffer = native_io_buffer

    # @return [String]
    def inspect
      kind = memory_kind
      "#<#{self.class} #{size} #{dtype}#{" #{kind}" unless kind == :pageable}>"
    rescue CU::CUInvalidHandleError
      "#<#{self.class} without memory>"
    end

    private

    def initialize_copy(other)
      allocate_host(other.dtype, other.size, other.send(:memory_kind))
      Native.copy(self, other, bytes: bytesize)
    end

    def allocate_elements(count, dtype, page_locked: false, mapped: false, managed: false)
      locked = page_locked == true || mapped
      raise ArgumentError, "a buffer is either page-locked or managed, not both" if locked && managed

      allocate_host(dtype, count, (managed && :managed) || (locked && :page_locked) || :pageable)
    end

    def write_values(values) = write_binary(pack_elements(values))

    class << self
      # The flat Array of an Array, a buffer, a Range or a Numo array.
      # @api private
      def values_of(data)
        raise TypeError, "expected an Array of numbers, got a String; use from_binary" if String === data
        unless Kernel === data && data.respond_to?(:to_a) && !data.nil? && !(Hash === data)
          raise TypeError, "expected an Array of numbers, got #{Kernel === data ? data.class : "a BasicObject"}"
        end

        data.respond_to?(:to_binary) ? data.to_a.flatten : data.to_a
      end

      # The packed String of a String, an `IO::Buffer` or anything with `to_binary`, and its count of elements.
      # @api private
      def binary_of(data, element_size, dtype)
        binary = NumoTypes.dtype_of(data) ? packed_numo(data, dtype) : packed(data)
        count, rest = binary.bytesize.divmod(element_size)
        return [binary, count] if rest.zero?

        raise ArgumentError, "#{binary.bytesize} bytes are not a whole number of #{element_size}-byte elements"
      end

      private

      # Bytes take an array of any type.
      def packed_numo(array, dtype)
        own = NumoTypes.dtype_of(array)
        return array.to_binary if dtype == :int8
        return NumoTypes.binary_of(array) if own == dtype

        raise TypeError, "expected packed #{dtype}, got a #{array.class}; `from` converts the elements"
      end

      def packed(data)
        return data.get_string if IO::Buffer === data

        binary = Kernel === data && data.respond_to?(:to_binary) ? data.to_binary : data
        String.try_convert(binary) or raise TypeError, "expected a packed String, or an object with to_binary"
      end
    end
  end
  private_constant :Elements
end
