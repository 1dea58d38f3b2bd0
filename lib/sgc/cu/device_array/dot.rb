# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # The matrix product, over the last two axes, with the axes before them broadcast as a batch.
      #
      # An array with one axis is a row on the left and a column on the right. Floats go through cuBLAS if it is
      # installed, in full precision; integers wrap in their common dtype.
      #
      # @param other [DeviceArray, Array, Numeric]
      # @return [DeviceArray, Numeric] a number for two vectors, which waits
      # @raise [ArgumentError] if the inner lengths differ
      def dot(other)
        return self * other if HostData.scalar?(other)

        other = Arguments.array(other, near: self)
        return self * other if ndim.zero? || other.ndim.zero?

        check_inner_lengths(other)
        return inner_product(other) if ndim == 1 && other.ndim == 1
        return Arrays.matmul(expand_dims(0), other)[false, 0, true] if ndim == 1

        other.ndim == 1 ? Arrays.matmul(self, other.expand_dims(1))[false, 0] : Arrays.matmul(self, other)
      end

      private

      def check_inner_lengths(other)
        ours = shape.last
        theirs = other.shape.last(2).first
        return if ours == theirs

        raise ArgumentError, "cannot multiply the shapes #{shape} and #{other.shape}: " \
                             "the inner lengths are #{ours} and #{theirs}"
      end

      def inner_product(other)
        products = self * other
        wide = products.dtype == :float16 ? cast(:float32) * other : products
        Arrays.reduce(wide, :sum, [0], false).cast(products.dtype).item
      end
    end
  end
end
