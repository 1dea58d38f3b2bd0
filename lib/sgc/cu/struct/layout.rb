# frozen_string_literal: true

require "sgc/cu/device_ptr"

module SGC
  # C's layout, for {CU::CUStruct} and the runtime API's structs.
  # Each type of field has `size`, `alignment`, `zero`, `checked`, `write` and `read`.
  # @api private
  module StructLayout
    VECTOR_ELEMENTS = {
      "char" => :int8, "uchar" => :uint8, "short" => :int16, "ushort" => :uint16, "int" => :int32, "uint" => :uint32,
      "longlong" => :int64, "ulonglong" => :uint64, "half" => :float16, "float" => :float32, "double" => :float64
    }.freeze
    # Far more than any kernel's parameters may hold.
    LARGEST = 1 << 20

    def self.type(declared)
      case declared
      in :pointer then Pointer
      in :texture | :surface then Texture
      in Record then declared
      in Symbol then vector(declared) || Scalar.new(declared)
      in [element, Integer => count] if count.positive? then List.new(type(element), count)
      in Class if declared < CU::CUStruct then Nested.new(declared)
      else raise ArgumentError, "a field is a dtype, :pointer, :texture, :surface, a struct class or [type, count], " \
                                "not #{declared.inspect}"
      end
    end

    # CUDA aligns vectors of two and four to their size, up to 16 bytes.
    def self.vector(name)
      element = VECTOR_ELEMENTS[name[/\A([a-z]+)[234]\z/, 1]] or return
      scalar = Scalar.new(element)
      count = Integer(name[-1])
      List.new(scalar, count, count == 3 ? scalar.size : [scalar.size * count, 16].min)
    end

    # A number or a boolean.
    class Scalar
      attr_reader :size
      alias alignment size

      def initialize(dtype)
        @dtype = dtype
        @size = Native.dtype_size(dtype)
      end

      def zero = read("\0" * size, 0)
      def checked(value) = read(pack(value), 0)
      def write(value, binary, offset, _pointers) = binary[offset, size] = pack(value)
      def read(binary, offset) = Native.unpack(binary.byteslice(offset, size), @dtype).first

      private

      def pack(value)
        Native.pack([value], @dtype)
      rescue TypeError, RangeError => e
        raise e.class, e.message.delete_prefix("element 0: ")
      end
    end

    # Whatever a kernel takes for a `void*`.
    module Pointer
      def self.size = 8
      def self.alignment = 8
      def self.zero = nil
      def self.write(value, _binary, offset, pointers) = pointers << [offset, value]

      def self.checked(value)
        return value if value.nil? || Native::Pointer === value || value.respond_to?(:ptr)

        raise TypeError, "expected a DeviceArray, a pointer, a buffer or nil, got #{value.class}"
      end

      def self.read(binary, offset)
        address = binary.byteslice(offset, 8).unpack1("Q")
        CU::CUDevicePtr.new(address) unless address.zero?
      end

      def self.address(value)
        Native::Texels === value ? value.handle : CU::CUDevicePtr.new(value).send(:kernel_address)
      end
    end

    # A texture or a surface, which a launch fills in and keeps alive as it does a pointer.
    module Texture
      def self.size = 8
      def self.alignment = 8
      def self.zero = nil
      def self.write(...) = Pointer.write(...)
      def self.read(_binary, _offset) = nil

      def self.checked(value)
        return value if value.nil? || Native::Texels === value

        raise TypeError, "expected a CUTexture, a CUSurface or nil, got #{value.class}"
      end
    end

    # An array or a vector.
    class List
      attr_reader :size, :alignment

      def initialize(element, count, alignment = element.alignment)
        @element = element
        @count = count
        @size = element.size * count
        @alignment = alignment
        raise ArgumentError, "a field of #{@size} bytes is too large for a struct" if @size > LARGEST
      end

      def zero = Array.new(@count) { @element.zero }
      def read(binary, offset) = Array.new(@count) { @element.read(binary, offset + (_1 * @element.size)) }

      def checked(values)
        raise TypeError, "expected an Array of #{@count}, got #{values.class}" unless values.is_a?(Array)
        raise ArgumentError, "expected #{@count} elements, got #{values.size}" if values.size != @count

        values.map { @element.checked(_1) }
      end

      def write(values, binary, offset, pointers)
        checked(values).each_with_index do |value, index|
          @element.write(value, binary, offset + (index * @element.size), pointers)
        end
      end
    end

    # Another struct.
    class Nested
      def initialize(struct) = @struct = struct
      def size = @struct.bytesize
      def alignment = @struct.alignment
      def zero = @struct.new
      def read(binary, offset) = @struct.from_binary(binary.byteslice(offset, size))
      def write(value, *place) = @struct.send(:layout).write(value.to_h, *place)

      def checked(value)
        return @struct.new(**value) if value.is_a?(Hash)

        value.is_a?(@struct) ? value : raise(TypeError, "expected a #{@struct} or a Hash, got #{value.class}")
      end
    end

    # A field in its place.
    Field = Struct.new(:name, :type, :offset) do
      def checked(value)
        type.checked(value)
      rescue TypeError, RangeError, ArgumentError => e
        raise e.class, "field #{name}: #{e.message}"
      end
    end

    # A whole struct.
    class Record
      attr_reader :declared, :fields, :size, :alignment

      def initialize(declared, least_alignment = 1)
        check(declared, least_alignment)
        @declared = declared.freeze
        @size = 0
        @fields = declared.to_h { |name, type| [name, place(name, StructLayout.type(type))] }.freeze
        @alignment = [least_alignment, *@fields.values.map { _1.type.alignment }].max
        @size += -@size % @alignment
      end

      def field(name) = fields.fetch(name) { raise ArgumentError, "no field #{name.inspect}; there are #{fields.keys}" }
      def zero = fields.transform_values { _1.type.zero }
      def read(binary, offset) = fields.transform_values { _1.type.read(binary, offset + _1.offset) }

      # Gives the bytes, and each pointer that is yet to be written into them, with its offset.
      def pack(values)
        [("\0" * size).b, []].tap { |binary, pointers| write(values, binary, 0, pointers) }
      end

      def write(values, binary, offset, pointers)
        fields.each { |name, field| field.type.write(values.fetch(name), binary, offset + field.offset, pointers) }
      end

      private

      def check(declared, alignment)
        raise ArgumentError, "a struct needs at least one field" if declared.empty?
        raise TypeError, "field names are Symbols" unless declared.each_key.all?(Symbol)
        return if (0..12).any? { alignment.eql?(1 << _1) }

        raise ArgumentError, "an alignment is a power of two up to 4096, not #{alignment.inspect}"
      end

      def place(name, type)
        offset = @size + (-@size % type.alignment)
        @size = offset + type.size
        Field.new(name, type, offset)
      end
    end
  end
  private_constant :StructLayout
end
