# frozen_string_literal: true

module SGC
  module Linalg
    class << self
      # The singular value decomposition: `(u * s).dot(vh) == a`, in the thin form.
      #
      # @param full_matrices [Boolean] whether U and Vh are square. Give false for a tall matrix, whose U would be huge
      # @param compute_uv [Boolean] false for the values alone
      # @return [Array<CU::DeviceArray>, CU::DeviceArray] U, the falling values, and Vh
      def svd(a, full_matrices: true, compute_uv: true)
        a, factors = Matrices.scaled(Matrices.any(a, "svd"), "svd")
        u, s, vh = singular(a, ((full_matrices ? :full : :thin) if compute_uv))
        s = Matrices.cast(Matrices.rescaled(s, factors), Matrices.real_dtype(a))
        compute_uv ? [Matrices.cast(u, a.dtype), s, Matrices.cast(vh, a.dtype)] : s
      end

      # @return [CU::DeviceArray] the values of {svd} alone
      def svdvals(a) = svd(a, compute_uv: false)

      # The pseudo-inverse.
      #
      # @param rcond [Numeric, nil] singular values up to this share of the greatest count as 0. By default it is the
      #   dtype's epsilon times the longer side
      # @return [CU::DeviceArray]
      def pinv(a, rcond: nil)
        a = Matrices.any(a, "pinv")
        u, s, vh = svd(a, full_matrices: false)
        (Matrices.adjoint(vh) * inverted(s, significant(a, s, rcond)).expand_dims(-2)).dot(Matrices.adjoint(u))
      end

      # The x of least length among those that bring `a.dot(x)` nearest to `b`.
      #
      # @param b [CU::DeviceArray, Array] as for {solve}
      # @param rcond [Numeric, nil] as for {pinv}
      # @return [Array] x; the squared distances, which are empty unless `a` is tall and of full rank; the rank; and the
      #   singular values
      def lstsq(a, b, rcond: nil)
        a, b = Matrices.together(a, b)
        sides = as_columns(Matrices.any(a, "lstsq"), b, "lstsq")
        x, kept, s = least_squares(a, sides, rcond)
        [b.ndim == 1 ? x.squeeze(-1) : x, residuals(a, x, sides, kept), kept.count_true(axis: -1), s]
      end

      # @param tol [Numeric, nil] singular values up to this count as 0; by default, those that {pinv} ignores
      # @return [Integer, CU::DeviceArray] an Integer for one matrix
      def matrix_rank(a, tol: nil)
        a = Matrices.numbers(a)
        return a.any? ? 1 : 0 if a.ndim < 2

        s = svdvals(a)
        (tol ? s > tol : significant(a, s, nil)).count_true(axis: -1)
      end

      private

      def singular(a, vectors)
        rows, columns = a.shape.last(2)
        return empty_singular(a, rows, columns, vectors) if a.empty?
        return quick_singular(a, vectors) || sure_singular(a, vectors) if rows >= columns

        u, s, vh = singular(a.swapaxes(-1, -2), vectors)
        [vh.swapaxes(-1, -2), s, u.swapaxes(-1, -2)]
      end

      def empty_singular(a, rows, columns, vectors)
        least = [rows, columns].min
        wide, tall = vectors == :full ? [rows, columns] : [least, least]
        [Matrices.identities(a, rows, wide), Matrices.zeros(a, least).real, Matrices.identities(a, tall, columns)]
      end

      # A GPU's quicker methods. The one for small matrices always gives the full form.
      def quick_singular(a, vectors)
        result = Matrices.run(:quick_svd, a, a.shape[-2] <= 32 && a.ndim > 2 ? :full : vectors)
        return unless result&.failures&.none?

        u = vectors == :full ? result.left : result.left[false, 0...a.shape.last]
        [u, result.values, Matrices.adjoint(result.right)]
      end

      def sure_singular(a, vectors)
        result = Matrices.converged(Matrices.run(:svd, a, vectors), "svd")
        [result.left, result.values, result.right]
      end

      def significant(a, values, rcond)
        values > values[false, 0...[values.shape.last, 1].min] * (rcond || (Matrices.epsilon(a) * a.shape.last(2).max))
      end

      def inverted(values, kept) = kept.where(values.reciprocal, 0)

      def least_squares(a, sides, rcond)
        u, s, vh = svd(a, full_matrices: false)
        kept = significant(a, s, rcond)
        [Matrices.adjoint(vh).dot(Matrices.adjoint(u).dot(sides) * inverted(s, kept).expand_dims(-1)), kept, s]
      end

      def residuals(a, x, sides, kept)
        squares = (a.dot(x) - sides).abs.square.sum(axis: -2)
        a.shape[-2] > a.shape[-1] && kept.all? ? squares : squares[false, 0...0].dup
      end
    end
  end
end
