# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # @!group The parts of floats, as C's functions of these names give them. Integers are taken as float64

      # @return [DeviceArray] bools: where the sign is negative, as it is for -0.0
      def signbit = Arrays.apply(:copysign, 1, self).lt(0)

      # @return [DeviceArray] bools: where an element, or a part of a complex one, is Infinity
      def isposinf = complex? ? real.isposinf | imag.isposinf : eq(Float::INFINITY)

      # @return [DeviceArray] bools: the same for -Infinity
      def isneginf = complex? ? real.isneginf | imag.isneginf : eq(-Float::INFINITY)

      # @return [Array(DeviceArray, DeviceArray)] the fractions and the whole parts, both with the sign of the element
      def modf
        whole = narrowed(widened.trunc)
        [isinf.where(0, self - whole).copysign(self), whole]
      end

      # @return [Array(DeviceArray, DeviceArray)] fractions of a size from 0.5 up to 1, and the int32 powers of two that
      #   make the elements of them. Zero, infinity and NaN are their own fractions
      def frexp
        values = widened
        is_regular = values.isfinite & values.ne(0)
        guess = is_regular.where(values.abs.log2.floor + 1, 0).cast(:int32)
        size = values.ldexp(-guess).abs
        exponents = guess + (is_regular & size.ge(1)) - (is_regular & size.lt(0.5))
        [narrowed(values.ldexp(-exponents)), exponents]
      end

      # @param exponents [DeviceArray, Array, Numeric] whole numbers
      # @return [DeviceArray] the elements times 2 to these powers
      def ldexp(exponents)
        values = widened
        most = values.dtype == :float32 ? 125 : 1020
        rest = Arguments.array(exponents, near: self).cast(values.dtype).trunc.clip(-3 * most, 3 * most)
        # No one float holds every power. The small step goes first, so that only the last can underflow.
        last = rest.clip(-most, most)
        middle = (rest - last).clip(-most, most)
        narrowed([rest - last - middle, middle, last].reduce(values) { |product, step| product * step.exp2 })
      end

      # @!endgroup

      # @return [DeviceArray] sin(x) / x, and 1 at 0. NumPy's multiplies x by π first
      def sinc = eq(0).where(1, sin / self)
    end
  end
end
