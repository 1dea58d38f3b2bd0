# frozen_string_literal: true

module SGC
  module Numo
    # Turns Ruby's values, and other arrays, into arrays of a class.
    # @api private
    module Casting
      module_function

      def scalar?(value) = value.is_a?(Numeric) || value.nil? || true.equal?(value) || false.equal?(value)

      def array_like?(value)
        value.is_a?(NArray) || value.is_a?(Array) || value.is_a?(Numeric) || value.is_a?(CU::DeviceArray) ||
          !NumoTypes.dtype_of(value).nil?
      end

      # An array of another library as one of ours, or nil for any other value.
      def imported(value)
        if value.is_a?(CU::DeviceArray)
          Roam.adopt(value.cast(NumoTypes::NAMES.key?(value.dtype) ? value.dtype : :float32))
        elsif !value.is_a?(NArray) && (dtype = NumoTypes.dtype_of(value))
          Roam.unpack(NumoTypes.binary_of(value), value.shape, dtype)
        end
      end

      # The Array that a value other than an array or a number stands for.
      def listed(value, type)
        return value if value.is_a?(Array)
        return [value] if Nesting.sequence?(value)
        return value.to_a if value.respond_to?(:to_a) && !value.is_a?(Hash)

        raise NArray::CastError, "cannot cast #{value.class} to #{type}"
      end

      # The narrowest class for some elements.
      def type_of(elements)
        return DFloat if elements.all?(Float)
        return integer_type(*elements.minmax) if elements.all?(Integer)

        types = elements.map { |element| type_of_element(element) }.uniq
        [RObject, DComplex, DFloat, Int64, Int32].find { |type| types.include?(type) } || Bit
      end

      def type_of_element(element)
        case element
        when Integer then integer_type(element, element)
        when Float then DFloat
        when Complex then DComplex
        when true, false, nil then Bit
        else RObject
        end
      end

      def integer_type(least, greatest)
        bits = [least.bit_length, greatest.bit_length].max
        return Int32 if bits < 32

        bits < 64 ? Int64 : RObject
      end

      def from_elements(type, elements, shape)
        packed = begin
          Arrays.pack(elements, type::DTYPE)
        rescue TypeError, RangeError
          Arrays.pack(elements.map { |element| number(type, element) }, type::DTYPE)
        end
        Roam.unpack(packed, shape, type::DTYPE)
      end

      # A value as the engine takes it for an element of this class.
      def number(type, value)
        return value.is_a?(Numeric) ? !value.zero? : bit(value) if type <= Bit
        return Float::NAN if value.nil? && !(type <= Integers)
        unless value.is_a?(Numeric)
          raise TypeError, "no implicit conversion of #{value.inspect} to an element of #{type}"
        end
        return wrapped(type, value.to_i) if type <= Integers

        type <= Complexes && value.is_a?(Complex) ? Complex(*value.rect.map(&:to_f)) : value.to_f
      end

      def bit(value) = scalar?(value) ? value == true : raise(TypeError, "a bit is 0 or 1, not #{value.inspect}")

      # As in C, what fits in an int, or in a long for the widest classes, loses its high bits.
      def wrapped(type, integer)
        word = [type::ELEMENT_BIT_SIZE, 32].max
        unless integer.bit_length < word || (type::MIN.zero? && integer.positive? && integer.bit_length == word)
          raise RangeError, "integer #{integer} is too big for #{type}"
        end

        low_bits(type, integer)
      end

      def low_bits(type, integer) = ((integer - type::MIN) % (2**type::ELEMENT_BIT_SIZE)) + type::MIN

      def converted(array, type)
        return type.cast(array.to_a).reshape!(*array.shape) if array.is_a?(RObject)
        if array.is_a?(Complexes) && !(type <= Complexes || type <= Bit)
          raise NArray::CastError, "cannot cast #{array.class} to #{type}; take real, imag or abs"
        end

        Roam.adopt(Roam.operand(array).cast(type::DTYPE, wrap: true))
      end

      # Arrays of one shape as the rows of another, without a trip through Ruby. It is nil for any other list.
      def stacked(type, rows)
        shape = rows.first.shape if rows.first.is_a?(NArray) && rows.first.size > 16
        return unless shape && rows.all? { |row| row.is_a?(NArray) && row.shape == shape }

        type.new(rows.size, *shape).tap { |all| rows.each_with_index { |row, number| all[number, false] = row } }
      end
    end
    private_constant :Casting

    class NArray
      class << self
        # @return [NArray] `data` itself if it has this class, and otherwise a new array. `NArray` itself picks a class
        def cast(data)
          return data if data.is_a?(self)
          return Casting.converted(data, self) if data.is_a?(NArray)
          return from_scalar(data) if Casting.scalar?(data)

          imported = Casting.imported(data) unless data.is_a?(Array)
          imported ? cast(imported) : from_list(Casting.listed(data, self))
        end

        def [](*elements) = cast(elements)

        # As {cast}, but a number gives an array with one axis.
        def asarray(data) = cast(data).then { |array| array.ndim.zero? ? array[:new] : array }

        # @return [Class] the narrowest class of arrays for a value
        def array_type(data)
          return data.class if data.is_a?(NArray)

          arrays, others = [data].flatten(Nesting::DEEPEST).partition { |item| item.is_a?(NArray) }
          types = arrays.map(&:class)
          types << Casting.type_of(Nesting.flatten(others).first) if types.empty? || !others.empty?
          types.reduce { |one, other| one.upcast(other) }
        end

        def array_shape(data)
          return data.shape if data.is_a?(NArray)

          data.is_a?(Array) || Nesting.sequence?(data) ? Nesting.flatten(Casting.listed(data, self)).last : []
        end

        # @return [Class, nil] the class of a result of this class with another, or with Integer, Float or Complex
        def upcast(other) = self::UPCAST[other.is_a?(Class) && other < NArray ? other::TYPE : other]

        # Reads numbers set apart by spaces, with `;` or a new line between rows, and an empty line between matrices.
        def parse(text, split1d: /\s+/, split2d: /;?$|;/, split3d: /\s*\n(?:\s*\n)+/m)
          matrices = text.split(split3d).map do |matrix|
            rows = matrix.split(split2d).map { |row| row.strip.split(split1d).reject(&:empty?) }.reject(&:empty?)
            rows.map { |row| row.map { |word| parse_number(word) } }
          end.reject(&:empty?)
          cast(matrices.size == 1 ? matrices.first : matrices)
        end

        private

        def parse_number(word)
          words = { "true" => true, "false" => false, "nil" => nil }
          words.fetch(word) { Integer(word, exception: false) || Float(word, exception: false) || Complex(word) }
        end

        def from_scalar(value)
          return Casting.type_of([value]).cast(value) if equal?(NArray)

          Roam.constant([], self::DTYPE, Casting.number(self, value))
        end

        def from_list(list)
          type = self unless equal?(NArray)
          type ||= array_type(list) if list.first.is_a?(NArray)
          Casting.stacked(type, list) || begin
            elements, shape = Nesting.flatten(list)
            (type || Casting.type_of(elements)).send(:from_elements, elements, shape)
          end
        end

        def from_elements(elements, shape) = Casting.from_elements(self, elements, shape)
      end

      def cast_to(type) = type.cast(self)
      def coerce_cast(_type) = nil

      # Lets a number stand on the left of an operator.
      def coerce(other) = [common_type(other).cast(other), self]

      private

      # The class of a result with another operand.
      def common_type(other)
        case other
        when Integer, Float, Complex, Array, NArray then type.upcast(other.class)
        else type.upcast(other.is_a?(Numeric) ? Float : NArray.cast(other).class)
        end
      end
    end
  end
end
