# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      @tf32 = false

      class << self
        # Whether products of float32 may use TF32 unless they say otherwise. It is false at first.
        #
        # @return [Boolean]
        attr_accessor :tf32
      end

      # The matrix product, over the last two axes, with the axes before them broadcast as a batch.
      #
      # An array with one axis is a row on the left and a column on the right. Floats are multiplied in full
      # precision, integers wrap in their common dtype, and complex numbers are not conjugated.
      #
      # @param other [DeviceArray, Array, Numeric]
      # @param keepdims [Boolean] whether two vectors give an array of one element, which stays on the device
      # @param tf32 [Boolean] whether a GPU's tensor cores may round float32 factors to 11 bits, for speed
      # @return [DeviceArray, Numeric] a number for two vectors, which waits
      # @raise [ArgumentError] if the inner lengths differ
      def dot(other, keepdims: false, tf32: DeviceArray.tf32)
        return multiply(other, tf32) unless keepdims && ndim == 1

        other = Arguments.array(other, near: self)
        other.ndim == 1 ? self[:new, true].dot(other) : multiply(other, tf32)
      end

      # @return [DeviceArray] the matrix of each of these elements times each of the other's, both in row-major order
      def outer(other) = flatten[true, :new] * Arguments.array(other, near: self).flatten

      # @return [DeviceArray] the Kronecker product: a block for each element, which is that element times `other`
      def kron(other)
        other = Arguments.array(other, near: self)
        rank = [ndim, other.ndim].max
        outers, inners = [shape, other.shape].map { |lengths| ([1] * (rank - lengths.size)) + lengths }
        blocks = reshape(outers.flat_map { [_1, 1] }) * other.reshape(inners.flat_map { [1, _1] })
        blocks.reshape_view(outers.zip(inners).map { |outer, inner| outer * inner })
      end
    end
  end
end
