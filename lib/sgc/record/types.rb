# frozen_string_literal: true

require "sgc/enum"

module SGC
  class Record
    # The types of struct fields. Each gives a `zero`, checks a new value in `assign(old, new)`, and can `pack` a
    # value into C's bytes, which want an `alignment`.
    # @api private
    module Types
      # A C integer.
      Number = Struct.new(:directive, :alignment, :range) do
        def zero = 0
        def pack(value) = [assign(0, value)].pack(directive)

        def assign(_old, value)
          raise TypeError, "expected an Integer, got #{value.inspect}" unless value.is_a?(Numeric)
          raise RangeError, "#{value} is outside #{range}" unless range.cover?(value)

          value.to_i
        end
      end
      INT = Number.new("l", 4, (-2**31)..((2**31) - 1))

      # A C pointer, read as an address object.
      class Pointer
        def alignment = 8
        def zero = assign(nil, nil)
        def assign(_old, value) = Memory::MemoryPointer.new(value).ptr
        def pack(value) = [value.address].pack("Q")
      end

      # A C string in a fixed number of bytes.
      Text = Struct.new(:bytes) do
        def alignment = 1
        def zero = +""
        def pack(value) = [value.byteslice(0, bytes - 1)].pack("a#{bytes}")

        def assign(_old, value)
          raise TypeError, "expected a String, got #{value.inspect}" unless value.is_a?(String)
          raise ArgumentError, "#{value.bytesize} bytes do not fit in #{bytes - 1}" if value.bytesize >= bytes

          value.dup
        end
      end

      # A member of an enum, read as its Symbol where it has one.
      Member = Struct.new(:enum) do
        def alignment = 4
        def zero = assign(nil, 0)
        def assign(_old, value) = INT.assign(0, enum.number(value)).then { |number| enum[number] || number }
        def pack(value) = INT.pack(enum.number(value))
      end

      # A fixed number of values.
      List = Struct.new(:type, :capacity) do
        def alignment = type.alignment
        def zero = Array.new(capacity) { type.zero }
        def pack(values) = assign([], values).map { |value| type.pack(value) }.join

        def assign(old, values)
          raise TypeError, "expected an Array, got #{values.inspect}" unless values.is_a?(Array)
          raise ArgumentError, "expected #{capacity} values, got #{values.size}" unless values.size == capacity

          old.replace(values.map { |value| type.assign(nil, value) })
        end
      end

      # A struct inside another, assigned by value.
      Nested = Struct.new(:record) do
        def types = record.send(:types).values
        def alignment = types.map(&:alignment).max
        def zero = record.new

        def assign(old, value)
          raise TypeError, "expected a #{record.name}, got #{value.inspect}" unless value.is_a?(record)

          value.to_h.each { |name, field| old[name] = field }
          old
        end

        def pack(value)
          bytes = types.zip(value.values).reduce("".b) { |out, (type, field)| pad(out, type) << type.pack(field) }
          pad(bytes, self)
        end

        def pad(bytes, type) = bytes << ("\0" * (-bytes.bytesize % type.alignment))
      end

      PLAIN = {
        int: INT, uint: Number.new("L", 4, 0..((2**32) - 1)), size: Number.new("Q", 8, 0..((2**64) - 1)),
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
