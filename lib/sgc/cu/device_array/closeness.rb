# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # Where `(self - other).abs <= atol + rtol * other.abs`, or the two are equal.
      #
      # @param other [DeviceArray, Array, Numeric]
      # @param equal_nan [Boolean] whether NaN is close to NaN
      # @return [DeviceArray] bools
      def isclose(other, rtol: 1e-5, atol: 1e-8, equal_nan: false)
        ours = widened
        theirs = Arguments.array(other, near: self).widened
        tolerance = (theirs.abs * Arguments.number(rtol, "rtol")) + Arguments.number(atol, "atol")
        close = (((ours - theirs).abs <= tolerance) & theirs.isfinite) | ours.eq(theirs)
        equal_nan ? close | (ours.isnan & theirs.isnan) : close
      end

      # Waits, and says whether {#isclose}, which takes the same arguments, is true everywhere.
      #
      # @return [Boolean]
      def allclose(...) = isclose(...).all?
      alias allclose? allclose
    end
  end
end
