# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # What is left after {#quotient}. It has the sign of the dividend, as `Integer#remainder` and C's `%` do.
      #
      # @param other [DeviceArray, Array, Numeric]
      # @return [DeviceArray] 0 for integers whose divisor is 0
      def remainder(other)
        rest = self % other
        return rest - rounded_down(rest).where(other, rest.new_zeros) unless rest.float?

        divisor = other.is_a?(Numeric) ? other.abs : Arguments.array(other, near: self).cast(rest.dtype).abs
        cast(rest.dtype).then { |dividend| (dividend.abs % divisor).copysign(dividend) }
      end

      # Division that rounds toward zero, as C's does for integers.
      #
      # @param other [DeviceArray, Array, Numeric]
      # @return [DeviceArray] 0 for integers whose divisor is 0
      def quotient(other)
        floored = self / other
        floored.inexact? ? ((self - remainder(other)) / other).round : floored + rounded_down(self % other)
      end

      private

      # Where `/` has rounded a negative quotient down, and left this rest, which has the divisor's sign.
      def rounded_down(rest) = rest.ne(0) & rest.lt(0).ne(lt(0))

      # As C does on x86-64: by way of the widest integers.
      def wrapped_in(dtype)
        whole = cast(:int64)
        dtype == :uint64 ? lt(0).where(whole.cast(dtype), cast(dtype)) : whole.cast(dtype)
      end
    end
  end
end
