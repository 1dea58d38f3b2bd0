# frozen_string_literal: true

module SGC
  module Linalg
    class << self
      # @param exponent [Integer] a negative one is a power of the inverse
      # @return [CU::DeviceArray] in the dtype of `a`, unless it had to be inverted
      def matrix_power(a, exponent)
        raise TypeError, "the exponent must be an Integer, not #{exponent.inspect}" unless exponent.is_a?(Integer)

        Matrices.square(a, "matrix_power")
        base = exponent.negative? ? inv(a) : CU::DeviceArray.cast(a)
        exponent.abs.digits(2).reverse.reduce(Matrices.identities(base, base.shape.last)) do |power, digit|
          digit.zero? ? power.dot(power) : power.dot(power).dot(base)
        end
      end

      # The exponential of a matrix: a Padé approximation for a fraction of it, squared as often as that was halved.
      #
      # @return [CU::DeviceArray]
      def expm(a)
        a = Matrices.square(a, "expm")
        size = a.empty? ? 0 : a.abs.sum(axis: -1).max(nan: true)
        raise Error, "expm needs finite numbers, and the matrix has NaN or infinity" unless size.finite?

        halvings = [Math.frexp(size).last, 0].max
        halvings.times.reduce(pade_exponential(a * (0.5**halvings))) { |power, _| power.dot(power) }
      end

      # @param order [Numeric, Symbol, String, nil] as for {norm}; nil is 2
      # @return [Float, CU::DeviceArray] the norm of a matrix times that of its inverse, or Infinity if it has none
      def cond(a, order = nil)
        return Matrices.unwrapped(singular_ratio(svdvals(a), order == -2)) if [nil, 2, -2].include?(order)

        norm(a, order, axis: [-2, -1]) * norm(inv(a), order, axis: [-2, -1])
      rescue SingularMatrixError
        CU::DeviceArray.cast(a).ndim == 2 ? Float::INFINITY : raise
      end

      # @param rcond [Numeric, nil] as for {pinv}
      # @return [CU::DeviceArray] orthonormal columns that span those of one matrix
      def orth(a, rcond: nil)
        a = Matrices.one(a, "orth")
        u, s, = svd(a, full_matrices: false)
        u[true, 0...significant(a, s, rcond).count_true].dup
      end

      # @param rcond [Numeric, nil] as for {pinv}
      # @return [CU::DeviceArray] orthonormal columns that span what one matrix takes to zero
      def null_space(a, rcond: nil)
        a = Matrices.one(a, "null_space")
        _, s, vh = svd(a, full_matrices: a.shape.first < a.shape.last)
        Matrices.adjoint(vh[significant(a, s, rcond).count_true.., true]).dup
      end

      private

      # Of degree 8, which is exact in double precision for a norm of up to 1.
      def pade_exponential(a)
        terms = (1..8).each_with_object([Matrices.identities(a, a.shape.last)]) do |k, all|
          all << (all.last.dot(a) * (9 - k).fdiv(k * (17 - k)))
        end
        even, odd = terms.partition.with_index { |_, k| k.even? }.map { |some| some.reduce(:+) }
        solve(even - odd, even + odd)
      end

      def singular_ratio(values, is_inverted)
        ends = [values.max(axis: -1, keepdims: true), values.min(axis: -1, keepdims: true)]
        (is_inverted ? ends.reverse : ends).reduce(:/).squeeze(-1)
      end
    end
  end
end
