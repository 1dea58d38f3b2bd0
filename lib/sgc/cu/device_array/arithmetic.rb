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
          "<": :lt, "<=": :le, ">": :gt, ">=": :ge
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

        # An element-wise operation written in CUDA C, which fuses like any other.
        #
        # @example
        #   DeviceArray.map("x > 0 ? x : slope * x", x: a, slope: 0.01)
        # @param code [String] an expression, or statements that end in `return`
        # @param dtype [Symbol, nil] that of the result; the operands' common dtype if nil
        # @param operands [Hash{Symbol => DeviceArray, Numeric}] by their names in the code. An array keeps its
        #   dtype (float16 is a `float`), and a number takes the common one.
        # @return [DeviceArray]
        # @raise [CUCompileError] if the code does not compile
        def map(code, dtype: nil, **operands) = Arrays.custom(code, operands.keys.map(&:to_s), dtype, *operands.values)
      end

      # {DeviceArray.map}, with this array as `x`.
      #
      # @example
      #   a.map("x * x + 1")
      # @return [DeviceArray]
      def map(code, dtype: nil, **operands) = DeviceArray.map(code, dtype:, x: self, **operands)

      # Lets a number stand on the left of an operator.
      #
      # @return [Array]
      def coerce(number) = [Coerced.new(number), self]

      # @return [DeviceArray] the sums
      def +(other) = Arrays.apply(:add, self, other)

      # @return [DeviceArray] the differences
      def -(other) = Arrays.apply(:sub, self, other)

      # @return [DeviceArray] the products, element by element; {#dot} multiplies matrices
      def *(other) = Arrays.apply(:mul, self, other)

      # @return [DeviceArray] the quotients; those of integers round down, as in Ruby, and are 0 for a divisor of 0
      def /(other) = Arrays.apply(:div, self, other)

      # @return [DeviceArray] the remainders, with the divisor's sign; those of integers are 0 for a divisor of 0
      def %(other) = Arrays.apply(:modulo, self, other)

      # @return [DeviceArray] the powers; an integer to a negative power is truncated
      def **(other) = Arrays.apply(:pow, self, other)
      alias pow **

      # @return [DeviceArray] the bitwise or logical and
      def &(other) = Arrays.apply(:and, self, other)

      # @return [DeviceArray] the bitwise or logical or
      def |(other) = Arrays.apply(:or, self, other)

      # @return [DeviceArray] the bitwise or logical exclusive or
      def ^(other) = Arrays.apply(:xor, self, other)

      # @return [DeviceArray] the bits shifted left
      def <<(other) = Arrays.apply(:shl, self, other)

      # @return [DeviceArray] the bits shifted right, keeping the sign
      def >>(other) = Arrays.apply(:shr, self, other)

      # @return [DeviceArray] bools: where the elements are equal
      def eq(other) = Arrays.apply(:eq, self, other)

      # @return [DeviceArray] bools: where the elements differ
      def ne(other) = Arrays.apply(:ne, self, other)

      # @return [DeviceArray] bools: where this array is less
      def <(other) = Arrays.apply(:lt, self, other)
      alias lt <

      # @return [DeviceArray] bools: where this array is less or equal
      def <=(other) = Arrays.apply(:le, self, other)
      alias le <=

      # @return [DeviceArray] bools: where this array is greater
      def >(other) = Arrays.apply(:gt, self, other)
      alias gt >

      # @return [DeviceArray] bools: where this array is greater or equal
      def >=(other) = Arrays.apply(:ge, self, other)
      alias ge >=

      # @return [Array(DeviceArray, DeviceArray)] the quotients, rounded down, and the remainders
      def divmod(other)
        rest = self % other
        [FLOATS.include?(rest.dtype) ? ((self - rest) / other).round : self / other, rest]
      end

      # @return [DeviceArray] the negated elements
      def -@ = Arrays.apply(:neg, self)

      # @return [DeviceArray] a copy
      def +@ = dup

      # @return [DeviceArray] the bitwise or logical not
      def ~ = Arrays.apply(:not, self)

      # @param min [Numeric, DeviceArray, nil] nil for no lower bound
      # @param max [Numeric, DeviceArray, nil] nil for no upper bound
      # @return [DeviceArray] the elements held between the bounds; NaN stays NaN
      def clip(min, max)
        raise ArgumentError, "clip needs at least one bound" if min.nil? && max.nil?
        raise ArgumentError, "clip's min, #{min}, is above its max, #{max}" if [min, max].all?(Numeric) && min > max

        Arrays.apply(:clip, self, min.nil? ? self : min, max.nil? ? self : max)
      end
    end
  end
end
