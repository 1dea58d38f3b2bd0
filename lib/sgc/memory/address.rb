# frozen_string_literal: true

require "sgc/native"

module SGC
  # What `ptr`, `ref` and `to_api` give: an address that keeps its memory alive, and that ffi and fiddle accept.
  class Address < Native::Pointer
    class << self
      # The address of a pointer or buffer, or `distance` bytes from it.
      # @api private
      def of(source, distance = 0) = allocate.send(:point_to, source, distance)

      # A handle of the driver, which is never read through.
      # @api private
      def handle(number) = of(nil, number)

      # The address of the cell that holds a pointer's address.
      # @api private
      def cell_of(pointer) = allocate.send(:point_to_cell, pointer).tap { _1.send(:holder=, pointer) }
    end

    # @return [Integer]
    def address = native_address
    alias to_i address
    alias to_int address

    # @return [Boolean]
    def null? = address.zero?

    # @return [Boolean] whether `other` is an address, or a pointer of ffi or fiddle, to the same place
    def ==(other)
      return address == other.address if Address === other

      !(Native::Pointer === other) && (Native.foreign_pointer(other) in [^(address), _])
    end
    alias eql? ==

    # @return [Integer]
    def hash = address.hash

    # @return [Address] the address stored at this one
    def read_pointer = Address.of(@holder || Native.read(self, 8).unpack1("Q"))

    # @return [FFI::Pointer] the same address, which keeps the memory alive too; needs the ffi gem
    def to_ffi
      require "ffi"
      owning(::FFI::Pointer.new(address))
    end

    # Both gems call this on the arguments of a C function. A program that loads both gives fiddle {#to_fiddle}.
    #
    # @return [FFI::Pointer, Fiddle::Pointer]
    def to_ptr = defined?(::Fiddle::Pointer) && !defined?(::FFI::Pointer) ? to_fiddle : to_ffi

    # @return [Fiddle::Pointer] the same address, which keeps the memory alive too; needs the fiddle gem
    def to_fiddle
      require "fiddle"
      owning(::Fiddle::Pointer.new(address))
    end

    # @return [String]
    def inspect = format("#<SGC::Address 0x%<address>x>", address:)

    private

    attr_writer :holder

    def owning(pointer) = pointer.tap { _1.instance_variable_set(:@sgc_owner, self) }
  end
  private_constant :Address
end
