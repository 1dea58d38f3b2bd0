# frozen_string_literal: true

require "sgc/cu/device_ptr"

module SGC
  # A kernel's parameters as the original APIs packed them: 32-bit numbers and 64-bit addresses, whatever the kernel
  # declares. It remembers the pointers among them, so that a launch can check them and keep their memory alive.
  # @api private
  class ParameterBlock
    # The most that any device takes.
    CAPACITY = 32_764
    # Signed or unsigned, since only the bits are passed.
    INTEGERS = (-2**31)..((2**32) - 1)

    # @return [ParameterBlock] the arguments in order, each aligned to its size
    def self.of(args) = args.each_with_object(new) { |arg, block| block.append(arg) }

    def initialize
      @bytes = "".b
      @size = 0
      @pointers = {}
    end

    def size=(size)
      @size = checked(size, 0)
    end

    def append(arg)
      case arg
      when Integer then write_int(@size, arg)
      when Float then write_float(@size, arg)
      when CU::CUDevicePtr, Memory::MemoryPointer then write_pointer(round_up(@size, 8), arg)
      else raise TypeError, "a kernel argument here is an Integer, a Float or a device pointer, not #{arg.class}; " \
                            "CUFunction#call takes more kinds"
      end
      @size = @bytes.bytesize
    end

    def write_int(offset, value)
      raise TypeError, "expected an Integer, got #{value.class}" unless value.is_a?(Numeric)
      unless INTEGERS.cover?(value)
        raise RangeError, "#{value} does not fit in the 32 bits passed here; CUFunction#call passes 64-bit integers"
      end

      write(offset, [value].pack("l"))
    end

    def write_float(offset, value) = write(offset, [value].pack("f"))

    # The address is taken now, whatever becomes of the pointer object.
    def write_pointer(offset, pointer, nbytes = 8)
      address = pointer.ptr
      write(offset, [address.send(:kernel_address)].pack("Q").byteslice(0, nbytes))
      @pointers[offset] = address if nbytes == 8
    end

    def write(offset, bytes)
      stop = checked(offset, bytes.bytesize) + bytes.bytesize
      @pointers.delete_if { |start, _| start < stop && offset < start + 8 }
      @bytes << ("\0" * (stop - @bytes.bytesize)) if stop > @bytes.bytesize
      @bytes[offset...stop] = bytes
    end

    def launch(function, **launch)
      size = size_for(function)
      pointers = @pointers.filter_map { |start, address| address if start < size }
      packed = @bytes.byteslice(0, size).ljust(size, "\0")
      function.send(:launch_packed, packed, pointers, **launch)
    end

    private

    # The driver let two harmless excesses pass: an Integer for a last parameter of one or two bytes, and a size that
    # the program rounded up to a pointer's alignment.
    def size_for(function)
      wanted = function.send(:parameter_bytes)
      return @size unless wanted && @size.between?(wanted, round_up(wanted, 8))

      [@size, @bytes.bytesize].min <= round_up(wanted, 4) ? wanted : @size
    end

    def round_up(number, step) = number + (-number % step)

    def checked(offset, length)
      raise TypeError, "expected an Integer number of bytes, got #{offset.class}" unless offset.is_a?(Integer)
      return offset if offset.between?(0, CAPACITY - length)

      raise CU::Error.for_status(CU::CUResult::ERROR_INVALID_VALUE,
                                 "byte #{offset} is outside a parameter block, which has at most #{CAPACITY}")
    end
  end
  private_constant :ParameterBlock
end
