# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # @return [DeviceArray] the magnitudes
      def abs = Arrays.apply(:abs, self)

      # @return [DeviceArray] -1, 0 or 1 by the sign of each element; NaN stays NaN
      def sign = Arrays.apply(:sign, self)

      # @return [DeviceArray] each element times itself
      def square = Arrays.apply(:square, self)

      # @return [DeviceArray] the elements rounded down, in the same dtype
      def floor = Arrays.apply(:floor, self)

      # @return [DeviceArray] the elements rounded up, in the same dtype
      def ceil = Arrays.apply(:ceil, self)

      # @return [DeviceArray] the elements rounded, halves away from zero
      def round = Arrays.apply(:round, self)

      # @return [DeviceArray] the elements rounded, halves to even
      def rint = Arrays.apply(:rint, self)

      # @return [DeviceArray] the elements rounded towards zero
      def trunc = Arrays.apply(:trunc, self)

      # @return [DeviceArray] bools: where the element is NaN
      def isnan = Arrays.apply(:isnan, self)

      # @return [DeviceArray] bools: where the element is infinite
      def isinf = Arrays.apply(:isinf, self)

      # @return [DeviceArray] bools: where the element is neither infinite nor NaN
      def isfinite = Arrays.apply(:isfinite, self)

      # @!group Real functions: these keep a float dtype, and give float64 for any other

      # @return [DeviceArray] 1 / x
      def reciprocal = Arrays.apply(:reciprocal, self)

      # @return [DeviceArray] the square roots
      def sqrt = Arrays.apply(:sqrt, self)

      # @return [DeviceArray] the cube roots
      def cbrt = Arrays.apply(:cbrt, self)

      # @return [DeviceArray] e to the power of each element
      def exp = Arrays.apply(:exp, self)

      # @return [DeviceArray] 2 to the power of each element
      def exp2 = Arrays.apply(:exp2, self)

      # @return [DeviceArray] 10 to the power of each element
      def exp10 = Arrays.apply(:exp10, self)

      # @return [DeviceArray] exp(x) - 1, accurate near 0
      def expm1 = Arrays.apply(:expm1, self)

      # @return [DeviceArray] the natural logarithms
      def log = Arrays.apply(:log, self)

      # @return [DeviceArray] the logarithms to base 2
      def log2 = Arrays.apply(:log2, self)

      # @return [DeviceArray] the logarithms to base 10
      def log10 = Arrays.apply(:log10, self)

      # @return [DeviceArray] log(1 + x), accurate near 0
      def log1p = Arrays.apply(:log1p, self)

      # @return [DeviceArray] the sines of radians
      def sin = Arrays.apply(:sin, self)

      # @return [DeviceArray] the inverse sines, in radians
      def asin = Arrays.apply(:asin, self)

      # @return [DeviceArray] the hyperbolic sines
      def sinh = Arrays.apply(:sinh, self)

      # @return [DeviceArray] the inverse hyperbolic sines
      def asinh = Arrays.apply(:asinh, self)

      # @return [DeviceArray] the cosines of radians
      def cos = Arrays.apply(:cos, self)

      # @return [DeviceArray] the inverse cosines, in radians
      def acos = Arrays.apply(:acos, self)

      # @return [DeviceArray] the hyperbolic cosines
      def cosh = Arrays.apply(:cosh, self)

      # @return [DeviceArray] the inverse hyperbolic cosines
      def acosh = Arrays.apply(:acosh, self)

      # @return [DeviceArray] the tangents of radians
      def tan = Arrays.apply(:tan, self)

      # @return [DeviceArray] the inverse tangents, in radians
      def atan = Arrays.apply(:atan, self)

      # @return [DeviceArray] the hyperbolic tangents
      def tanh = Arrays.apply(:tanh, self)

      # @return [DeviceArray] the inverse hyperbolic tangents
      def atanh = Arrays.apply(:atanh, self)

      # @return [DeviceArray] the error function
      def erf = Arrays.apply(:erf, self)

      # @return [DeviceArray] 1 - erf(x), accurate for large x
      def erfc = Arrays.apply(:erfc, self)

      # @return [DeviceArray] the angle of each point whose y is in this array and whose x is in `other`
      def atan2(other) = Arrays.apply(:atan2, self, other)

      # @return [DeviceArray] the square root of each sum of two squares, without overflow
      def hypot(other) = Arrays.apply(:hypot, self, other)

      # @return [DeviceArray] this array's magnitudes with the signs of `other`
      def copysign(other) = Arrays.apply(:copysign, self, other)

      # @!endgroup
    end
  end
end
