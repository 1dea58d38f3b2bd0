# frozen_string_literal: true

require "sgc/cu/enums"
require "sgc/memory"

module SGC
  module CU
    # An untyped address in device memory. It remembers its allocation, so copies through it are checked.
    class CUDevicePtr
      # @param address [nil, Integer, #ptr] null if left out; an Integer is memory that another library made
      def initialize(address = nil)
        super()
        point_to(address, 0)
      end

      # Points at new memory in the current context, which lives until it is freed or the context ends.
      #
      # @param nbytes [Integer]
      # @return [self]
      def mem_alloc(nbytes)
        allocate_device(nbytes)
        self
      end

      # Waits for queued work, frees the memory, and becomes null. Freeing a null pointer does nothing.
      #
      # @return [nil]
      def free = free_device

      # @param nbytes [Integer] may be negative
      # @return [CUDevicePtr]
      def offset(nbytes) = CUDevicePtr.new.send(:point_to, self, nbytes)

      # @param attribute [Symbol, Integer] a {CUPointerAttribute}
      # @return [CUContext, Symbol, CUDevicePtr, Memory::MemoryPointer]
      def attribute(attribute)
        name = CUPointerAttribute[attribute.is_a?(Symbol) ? CUPointerAttribute[attribute] : attribute]
        raise TypeError, "expected one of #{CUPointerAttribute.symbols}, got #{attribute.inspect}" unless name

        context, kind = origin
        case name
        when :CONTEXT then context
        when :MEMORY_TYPE then kind == :host ? :HOST : :DEVICE
        when :DEVICE_POINTER then offset(0)
        else Memory::MemoryPointer.new.send(:point_to_host_side, self)
        end
      end

      # @return [Integer]
      def address = native_address
      alias to_api address

      # @return [Boolean]
      def null? = address.zero?

      # @return [Address]
      def ptr = Address.of(self)

      # @return [String]
      def inspect = format("#<%<name>s 0x%<address>x>", name: self.class, address:)
    end
  end
end
