# frozen_string_literal: true

module SGC
  module Numo
    class NArray
      # The matrix product over the last two axes. Two vectors give a number.
      def dot(other)
        other = operand_for(other) unless other.is_a?(NArray)
        dot_plainly(other, CU::DeviceArray.tf32) || dot_carefully(other)
      end

      # Cumo's `alpha * dot(other) + beta * addend`. An addend that is `inplace` takes the result.
      def gemm(other, addend = nil, alpha: 1, beta: 0)
        product = alpha == 1 ? dot(other) : dot(other) * alpha
        return product unless addend

        sum = beta.zero? ? product : product + (type.cast(addend).view * beta)
        addend.is_a?(NArray) && addend.inplace? ? addend.store(sum) : sum
      end

      def inner(other, axis: -1) = mulsum(other, axis:)

      # @param axis [Integer, nil] that of the vectors in both arrays; by default the last
      def outer(other, axis: nil)
        other = NArray.cast(other)
        return self[false, :new] * (other.ndim.zero? ? other : other[false, :new, true]) if axis.nil?

        rank = [ndim, other.ndim].max
        raise DimensionError, "invalid axis (#{axis} for #{rank}-dimension)" unless (-rank...rank).cover?(axis)

        after = [true] * (rank - 1 - (axis % rank))
        self[false, :new, *after] * other[false, :new, true, *after]
      end

      def kron(other)
        other = NArray.cast(other)
        rank = [ndim, other.ndim].max
        outers, inners = [shape, other.shape].map { |lengths| ([1] * (rank - lengths.size)) + lengths }
        blocks = reshape(*outers.flat_map { [_1, 1] }) * other.reshape(*inners.flat_map { [1, _1] })
        blocks.reshape!(*outers.zip(inners).map { |outer, inner| outer * inner })
      end

      # The covariance of each pair of rows.
      #
      # @param fweights [Array, NArray, nil] how often each column was observed
      # @param aweights [Array, NArray, nil] how much each column counts
      def cov(other = nil, ddof: 1, fweights: nil, aweights: nil)
        rows = other ? NArray.vstack([self, other]) : view
        weights = [fweights, aweights].compact.reduce(1) { |product, factor| DFloat.cast(factor) * product }
        total, freedom = weight_totals(weights, aweights, ddof)
        deviations = rows - ((rows * weights).sum(axis: -1, keepdims: true) / total)
        (deviations * weights).dot(deviations.transpose.conj) / freedom
      end

      def deg2rad = self * (::Math::PI / 180)
      def rad2deg = self * (180 / ::Math::PI)

      private

      def operand_for(value) = (value.is_a?(Array) ? NArray : common_type(value)).cast(value)

      def dot_carefully(other)
        return view * other if ndim.zero? || other.ndim.zero?

        type = common_type(other)
        type.cast(self).send(:dot_plainly, type.cast(other), false) || dot_by_sums(other)
      end

      def dot_by_sums(other)
        return mulsum(other, axis: -1) if other.ndim == 1

        left, right = ndim == 1 ? [self[true, :new], other] : [self[false, :new], other[false, :new, true, true]]
        left.mulsum(right, axis: -2)
      end

      def weight_totals(weights, aweights, ddof)
        total = weights.is_a?(NArray) ? weights.sum : shape.last.to_f
        [total, [total - (aweights ? ddof * weights.mulsum(DFloat.cast(aweights)) / total : ddof), 0.0].max]
      end
    end
  end
end
