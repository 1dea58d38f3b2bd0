# frozen_string_literal: true

require "sgc/memory/address"
require "sgc/memory/interfaces"

module SGC
  module Memory
    # An address in host or device memory. One taken from a buffer or an allocation keeps that alive, and copies
    # through it are checked. A host address given as a bare Integer is trusted.
    class MemoryPointer < Native::Pointer
      include IMemoryPointer

      # @param address [nil, Integer, #ptr, FFI::Pointer, Fiddle::Pointer]
      def initialize(address = nil)
        super()
        self.ptr = address
      end

      # @return [Address]
      def ptr = keeping_source(Address.of(self))

      # @param address [nil, Integer, #ptr, FFI::Pointer, Fiddle::Pointer]
      # @raise [TypeError] on a buffer, which owns its memory
      def ptr=(address)
        point_to(address, 0)
        # Memory of ffi or fiddle lives only as long as their object.
        @source = Native::Pointer === address ? address.instance_variable_get(:@source) : address
      end

      # @return [Integer]
      def address = native_address

      # @param nbytes [Integer] may be negative
      # @return [MemoryPointer]
      def offset(nbytes) = keeping_source(MemoryPointer.new.send(:point_to, self, nbytes))

      # @return [Address] where the address is held, for a C function's out-parameter
      def ref = Address.cell_of(self)

      # @return [String]
      def inspect = format("#<%<name>s 0x%<address>x>", name: self.class, address:)

      private

      def keeping_source(pointer) = pointer.tap { _1.instance_variable_set(:@source, @source) if @source }
    end
  end
end
