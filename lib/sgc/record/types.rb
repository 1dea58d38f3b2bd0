# frozen_string_literal: true

require "sgc/cu/struct/layout"
require "sgc/enum"

module SGC
  class Record
    # The types of struct fields. Each gives a `zero`, checks a new value in `assign(old, new)`, and has a `c_type`
    # of {StructLayout}, which takes what `to_c` makes of a value.
    # @api private
    module Types
      # A C integer.
      Number = Struct.new(:c_type, :range) do
        def zero = 0
        def to_c(value) = assign(0, value)

        def assign(_old, value)
          raise TypeError, "expected an Integer, got #{value.inspect}" unless value.is_a?(Numeric)
          raise RangeError, "#{value} is outside #{range}" unless range.cover?(value)

          value.to_i
        end
      end
      INT = Number.new(:int32, (-2**31)..((2**31) - 1))

      # A C pointer, read as an address object.
      class Pointer
        def c_type = :uint64
        def zero = assign(nil, nil)
        def assign(_old, value) = Memory::MemoryPointer.new(value).ptr
        def to_c(value) = value.address
      end

      # A C string in a fixed number of bytes.
      Text = Struct.new(:bytes) do
        def c_type = [:uint8, bytes]
        def zero = +""
        def to_c(value) = value.b[0, bytes - 1].ljust(bytes, "\0").bytes

        def assign(_old, value)
          raise TypeError, "expected a String, got #{value.inspect}" unless value.is_a?(String)
          raise ArgumentError, "#{value.bytesize} bytes do not fit in #{bytes - 1}" if value.bytesize >= bytes

          value.dup
        end
      end

      # A member of an enum, read as its Symbol where it has one.
      Member = Struct.new(:enum) do
        def c_type = :int32
        def zero = assign(nil, 0)
        def assign(_old, value) = INT.assign(0, enum.number(value)).then { |number| enum[number] || number }
        def to_c(value) = INT.to_c(enum.number(value))
      end

      # A fixed number of values.
      List = Struct.new(:type, :capacity) do
        def c_type = [type.c_type, capacity]
        def zero = Array.new(capacity) { type.zero }
        def to_c(values) = assign([], values).map { |value| type.to_c(value) }

        def assign(old, values)
          raise TypeError, "expected an Array, got #{values.inspect}" unless values.is_a?(Array)
          raise ArgumentError, "expected #{capacity} values, got #{values.size}" unless values.size == capacity

          old.replace(values.map { |value| type.assign(nil, value) })
        end
      end

      # A struct inside another, assigned by value.
      Nested = Struct.new(:record) do
        def types = record.send(:types)
        def c_type = StructLayout::Record.new(types.transform_values(&:c_type))
        def zero = record.new
        def to_c(value) = types.to_h { |name, type| [name, type.to_c(value[name])] }

        def assign(old, value)
          raise TypeError, "expected a #{record.name}, got #{value.inspect}" unless value.is_a?(record)

          value.to_h.each { |name, field| old[name] = field }
          old
        end
      end

      PLAIN = {
        int: INT, uint: Number.new(:uint32, 0..((2**32) - 1)), size: Number.new(:uint64, 0..((2**64) - 1)),
        pointer: Pointer.new, name: Text.new(256)
      }.freeze

      def self.for(type)
        case type
        when Symbol then PLAIN.fetch(type)
        when Array then List.new(self.for(type.first), type.last)
        else type < Enum ? Member.new(type) : Nested.new(type)
        end
      end
    end
    private_constant :Types
  end
end
