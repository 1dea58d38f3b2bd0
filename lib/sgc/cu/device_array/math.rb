# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # Each operation of the extension's table is a method, but for those that have an operator or other arguments.
      written_out = %i[add sub mul div modulo pow neg and or xor not shl shr lt le gt ge select minimum maximum clip]
      Arrays.operations.to_h.except(*written_out).each do |name, operands|
        case operands
        when 1 then define_method(name) { Arrays.apply(name, self) }
        when 2 then define_method(name) { |other| Arrays.apply(name, self, other) }
        else define_method(name) { |second, third| Arrays.apply(name, self, second, third) }
        end
      end

      # @!method abs
      #   @return [DeviceArray] the magnitudes

      # @!method sign
      #   @return [DeviceArray] -1, 0 or 1 by the sign of each element; NaN stays NaN

      # @!method square
      #   @return [DeviceArray] each element times itself

      # @!method floor
      #   @return [DeviceArray] the elements rounded down, in the same dtype

      # @!method ceil
      #   @return [DeviceArray] the elements rounded up, in the same dtype

      # @!method round
      #   @return [DeviceArray] the elements rounded, halves away from zero

      # @!method rint
      #   @return [DeviceArray] the elements rounded, halves to even

      # @!method trunc
      #   @return [DeviceArray] the elements rounded towards zero

      # @!method isnan
      #   @return [DeviceArray] bools: where the element is NaN

      # @!method isinf
      #   @return [DeviceArray] bools: where the element is infinite

      # @!method isfinite
      #   @return [DeviceArray] bools: where the element is neither infinite nor NaN

      # @!group Real functions: these keep a float dtype, and give float64 for any other

      # @!method reciprocal
      #   @return [DeviceArray] 1 / x

      # @!method sqrt
      #   @return [DeviceArray] the square roots

      # @!method cbrt
      #   @return [DeviceArray] the cube roots

      # @!method exp
      #   @return [DeviceArray] e to the power of each element

      # @!method exp2
      #   @return [DeviceArray] 2 to the power of each element

      # @!method exp10
      #   @return [DeviceArray] 10 to the power of each element

      # @!method expm1
      #   @return [DeviceArray] exp(x) - 1, accurate near 0

      # @!method log
      #   @return [DeviceArray] the natural logarithms

      # @!method log2
      #   @return [DeviceArray] the logarithms to base 2

      # @!method log10
      #   @return [DeviceArray] the logarithms to base 10

      # @!method log1p
      #   @return [DeviceArray] log(1 + x), accurate near 0

      # @!method sin
      #   @return [DeviceArray] the sines of radians

      # @!method asin
      #   @return [DeviceArray] the inverse sines, in radians

      # @!method sinh
      #   @return [DeviceArray] the hyperbolic sines

      # @!method asinh
      #   @return [DeviceArray] the inverse hyperbolic sines

      # @!method cos
      #   @return [DeviceArray] the cosines of radians

      # @!method acos
      #   @return [DeviceArray] the inverse cosines, in radians

      # @!method cosh
      #   @return [DeviceArray] the hyperbolic cosines

      # @!method acosh
      #   @return [DeviceArray] the inverse hyperbolic cosines

      # @!method tan
      #   @return [DeviceArray] the tangents of radians

      # @!method atan
      #   @return [DeviceArray] the inverse tangents, in radians

      # @!method tanh
      #   @return [DeviceArray] the hyperbolic tangents

      # @!method atanh
      #   @return [DeviceArray] the inverse hyperbolic tangents

      # @!method erf
      #   @return [DeviceArray] the error function

      # @!method erfc
      #   @return [DeviceArray] 1 - erf(x), accurate for large x

      # @!method atan2(other)
      #   @return [DeviceArray] the angle of each point whose y is in this array and whose x is in `other`

      # @!method hypot(other)
      #   @return [DeviceArray] the square root of each sum of two squares, without overflow

      # @!method copysign(other)
      #   @return [DeviceArray] this array's magnitudes with the signs of `other`

      # @!endgroup
    end
  end
end
