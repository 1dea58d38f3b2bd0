# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # A Ruby number on the left of an operator. It stays a plain number, so that it takes the array's dtype.
      # @api private
      class Coerced
        def initialize(number)
          @number = number
        end

        {
          "+": :add, "-": :sub, "*": :mul, "/": :div, "%": :modulo, "**": :pow, "&": :and, "|": :or, "^": :xor,
          "<": :lt, "<=": :le, ">": :gt, ">=": :ge, quo: :div
        }.each { |operator, operation| define_method(operator) { |array| Arrays.apply(operation, @number, array) } }
      end
      private_constant :Coerced

      class << self
        # @return [DeviceArray] `if_true` where the condition is true or not zero, and `if_false` elsewhere
        def where(condition, if_true, if_false) = Arrays.apply(:select, Arguments.array(condition), if_true, if_false)

        # @return [DeviceArray] the lesser of each pair; a number is chosen over NaN
        def minimum(first, second) = Arrays.apply(:minimum, first, second)

        # @return [DeviceArray] the greater of each pair; a number is chosen over NaN
        def maximum(first, second) = Arrays.apply(:maximum, first, second)
      end

      # Lets a number stand on the left of an operator.
      #
      # @return [Array]
      def coerce(number) = [Coerced.new(number), self]

      # @!method +(other)
      #   @return [DeviceArray] the sums

      # @!method -(other)
      #   @return [DeviceArray] the differences

      # @!method *(other)
      #   @return [DeviceArray] the products, element by element; {#dot} multiplies matrices

      # @!method /(other)
      #   @return [DeviceArray] the quotients; those of integers round down, as in Ruby, and are 0 for a divisor of 0

      # @!method %(other)
      #   @return [DeviceArray] the remainders, with the divisor's sign; those of integers are 0 for a divisor of 0

      # @!method **(other)
      #   @return [DeviceArray] the powers; an integer to a negative power is truncated

      # @!method &(other)
      #   @return [DeviceArray] the bitwise or logical and

      # @!method |(other)
      #   @return [DeviceArray] the bitwise or logical or

      # @!method ^(other)
      #   @return [DeviceArray] the bitwise or logical exclusive or

      # @!method <<(other)
      #   @return [DeviceArray] the bits shifted left

      # @!method >>(other)
      #   @return [DeviceArray] the bits shifted right, keeping the sign

      # @!method eq(other)
      #   @return [DeviceArray] bools: where the elements are equal

      # @!method ne(other)
      #   @return [DeviceArray] bools: where the elements differ

      # @!method <(other)
      #   @return [DeviceArray] bools: where this array is less

      # @!method <=(other)
      #   @return [DeviceArray] bools: where this array is less or equal

      # @!method >(other)
      #   @return [DeviceArray] bools: where this array is greater

      # @!method >=(other)
      #   @return [DeviceArray] bools: where this array is greater or equal

      alias pow **
      alias lt <
      alias le <=
      alias gt >
      alias ge >=

      # @return [Array(DeviceArray, DeviceArray)] the quotients, rounded down, and the remainders
      def divmod(other)
        rest = self % other
        [FLOATS.include?(rest.dtype) ? floored_quotient(other, rest) : self / other, rest]
      end

      # @!method -@
      #   @return [DeviceArray] the negated elements

      # @return [DeviceArray] a copy
      def +@ = dup

      # @!method ~
      #   @return [DeviceArray] the bitwise or logical not

      # @param min [Numeric, DeviceArray, nil] nil for no lower bound
      # @param max [Numeric, DeviceArray, nil] nil for no upper bound
      # @return [DeviceArray] the elements held between the bounds; NaN stays NaN
      def clip(min, max)
        raise ArgumentError, "clip needs at least one bound" if min.nil? && max.nil?

        if [min, max].all?(Numeric) && HostData.real(min) > HostData.real(max)
          raise ArgumentError, "clip's min, #{min}, is above its max, #{max}"
        end

        Arrays.apply(:clip, self, min.nil? ? self : min, max.nil? ? self : max)
      end

      private

      # Taking away the remainder that has the dividend's sign cannot overflow, as taking away `rest` could.
      def floored_quotient(other, rest)
        dividend = cast(rest.dtype).cast(:float64)
        divisor = rest.isnan.where(rest, other).cast(:float64)
        near = (dividend.abs % divisor.abs).copysign(dividend)
        (((dividend - near) / divisor).round - (near.sign * divisor.sign).eq(-1)).cast(rest.dtype)
      end
    end
  end
end
