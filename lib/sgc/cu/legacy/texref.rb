# frozen_string_literal: true

require "sgc/cu/context"
require "sgc/cu/device_ptr"

module SGC
  module CU
    # A texture reference, from {CUModule#texref}. CUDA 12 and later cannot declare one in CUDA C, so this serves
    # older or hand-written PTX only.
    class CUTexRef
      Settings = Struct.new(:address, :address_modes, :filter_mode, :flags, :format, :channels)
      private_constant :Settings

      # Makes a reference of no module, which only holds its settings.
      #
      # @deprecated Use {CUModule#texref}.
      # @return [self]
      def create
        open_for(nil)
        deprecated("CUTexRef#create")
        self
      end

      # @deprecated A reference ends with its module.
      # @return [nil]
      def destroy
        deprecated("CUTexRef#destroy")
        @settings = @native = nil
      end

      # @return [CUDevicePtr] the memory that it reads; null at first
      def address = settings.address.offset(0)

      # @param dim [Integer] 0 to 2
      # @return [Integer] a {CUAddressMode}
      def address_mode(dim) = settings.address_modes[dimension(dim)]

      # @return [Integer] a {CUFilterMode}
      def filter_mode = settings.filter_mode

      # @return [Integer] {CUTexRefFlags}
      def flags = settings.flags

      # Makes it read device memory, which it keeps alive.
      #
      # @param pointer [CUDevicePtr]
      # @param nbytes [Integer]
      # @return [Integer] the bytes that a kernel must add to its fetches, if the address is not aligned
      def set_address(pointer, nbytes)
        raise TypeError, "expected a CUDevicePtr, got #{pointer.class}" unless pointer.is_a?(CUDevicePtr)
        raise TypeError, "expected an Integer number of bytes, got #{nbytes.class}" unless nbytes.is_a?(Integer)

        change(pointer, nbytes, address: pointer.offset(0)) ||
          (pointer.address % CUContext.device.attribute(:TEXTURE_ALIGNMENT))
      end

      # @param dim [Integer] 0 to 2
      # @param mode [Integer, Symbol] a {CUAddressMode}
      # @return [self]
      def set_address_mode(dim, mode)
        address_modes = settings.address_modes.dup
        address_modes[dimension(dim)] = member(CUAddressMode, mode)
        tap { change(address_modes:) }
      end

      # @param mode [Integer, Symbol] a {CUFilterMode}
      # @return [self]
      def set_filter_mode(mode) = tap { change(filter_mode: member(CUFilterMode, mode)) }

      # @param flags [Integer, Symbol, Array] {CUTexRefFlags}
      # @return [self]
      def set_flags(flags)
        flags = CUTexRefFlags.number(flags)
        invalid("#{flags} is not a combination of CUTexRefFlags") unless flags.between?(0, 255)
        tap { change(flags:) }
      end

      # @param format [Integer, Symbol] a {CUArrayFormat}
      # @param channels [1, 2, 4] the numbers in one texel
      # @return [self]
      def set_format(format, channels = 1)
        invalid("a texel has 1, 2 or 4 channels, not #{channels.inspect}") unless [1, 2, 4].any? { _1.eql?(channels) }
        tap { change(format: member(CUArrayFormat, format), channels:) }
      end

      # @return [String]
      def inspect = "#<#{self.class} #{usable? ? format("0x%x", address.address) : "empty"}>"

      private

      def open_for(native)
        @settings = Settings.new(CUDevicePtr.new, [CUAddressMode::WRAP] * 3, CUFilterMode::POINT, 0)
        @native = native
        self
      end

      def usable? = !@settings.nil?

      def settings
        @settings or raise Error.for_status(CUResult::ERROR_INVALID_HANDLE,
                                            "this CUTexRef is an empty handle; use CUModule#texref")
      end

      # Nothing changes unless the driver agrees. Gives the driver's alignment offset, if it was asked.
      def change(pointer = nil, nbytes = nil, **changes)
        changed = Settings.new(*settings.to_h.merge(changes).values)
        offset = @native&.apply(pointer, nbytes, changed.to_h)
        @settings = changed
        offset
      end

      def deprecated(what)
        settings
        warn "warning: #{what} is deprecated; CUModule#texref gives references that are ready to use"
      end

      def dimension(dim)
        dim.is_a?(Integer) && dim.between?(0, 2) ? dim : invalid("a dimension is 0, 1 or 2, not #{dim.inspect}")
      end

      def member(enum, value) = enum.number(value).tap { |number| enum[number] or invalid("#{number} is no #{enum}") }

      def invalid(message) = raise(Error.for_status(CUResult::ERROR_INVALID_VALUE, message))
    end
  end
end
