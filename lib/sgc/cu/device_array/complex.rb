# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # Complex numbers from their parts.
      #
      # @param real [DeviceArray, Array, Numeric]
      # @param imaginary [DeviceArray, Array, Numeric]
      # @return [DeviceArray] complex64 for floats of up to 32 bits, and otherwise complex128
      def self.complex(real, imaginary)
        Arrays.complex(imaginary.is_a?(DeviceArray) ? real : Arguments.array(real), imaginary)
      end

      # @return [Boolean] whether the dtype is complex64 or complex128
      def complex? = PARTS.key?(dtype)

      # @return [DeviceArray] a copy of the real parts
      def real = complex? ? Arrays.part(self, false) : dup

      # @return [DeviceArray] a copy of the imaginary parts, which are 0 for real numbers
      def imag = complex? ? Arrays.part(self, true) : new_zeros

      # @return [DeviceArray] the complex conjugates
      def conj = complex? ? Arrays.complex(real, -imag) : dup
      alias conjugate conj

      # @return [DeviceArray] the angle of each element in the complex plane, from -π to π
      def angle = imag.atan2(real)
      alias arg angle

      protected

      # The running products of complex numbers along an axis. Each round doubles the number of factors in each.
      def running_complex_products(axis)
        length = shape[axis]
        products = dup
        (0...(length - 1).bit_length).map { |round| 2**round }.take_while { |gap| gap < length }.each do |gap|
          later = products.along(axis, gap..)
          later.store(later * products.along(axis, 0...-gap))
        end
        products
      end

      # Each round multiplies one half of a row by the other.
      def complex_product(axes, keepdims)
        rows = rows_of(axes).pad([[0, 0], [0, 1]], value: 1)
        while (half = rows.shape.last / 2).positive?
          paired = rows[true, 0...half] * rows[true, half...(2 * half)]
          rows = rows.shape.last.odd? ? paired.concatenate(rows[true, -1..], axis: 1) : paired
        end
        rows.reshape(reduced_shape(axes, keepdims))
      end
    end
  end
end
