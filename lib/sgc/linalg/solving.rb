# frozen_string_literal: true

module SGC
  module Linalg
    class << self
      # Solves `a.dot(x) == b`.
      #
      # @param b [CU::DeviceArray, Array] one vector, or matrices whose columns are solved for; the batch axes broadcast
      # @return [CU::DeviceArray] x
      # @raise [SingularMatrixError]
      def solve(a, b)
        small = Native::Arrays.solve_small(a, b) if a.is_a?(CU::DeviceArray) && b.is_a?(CU::DeviceArray)
        return small if small

        a, b = Matrices.together(a, b)
        sides = as_columns(Matrices.square(a, "solve"), b, "solve")
        batch = joint_batch(a, sides)
        solutions = solved(*[a, sides].map { |matrices| spread(matrices, batch) })
        b.ndim == 1 ? solutions.squeeze(-1) : solutions
      end

      # @return [CU::DeviceArray] the inverses
      # @raise [SingularMatrixError]
      def inv(a)
        a = Matrices.square(a, "inv")
        Native::Arrays.solve_small(a, nil) || solved(a, Matrices.identities(a, a.shape.last))
      end

      # @return [Numeric, CU::DeviceArray] the determinant: a number for one matrix
      def det(a)
        a = Matrices.square(a, "det")
        Native::Arrays.small_determinant(a) ||
          Matrices.unwrapped(pivots(a).prod(axis: -1, keepdims: true).squeeze(-1).cast(a.dtype))
      end

      # @return [Array] the determinant's sign, which is 0 for a singular matrix, and the logarithm of its size
      def slogdet(a)
        a = Matrices.square(a, "slogdet")
        pivots = pivots(a)
        sign = pivots.sign.prod(axis: -1, keepdims: true).cast(a.dtype) + 0
        size = pivots.abs.log.sum(axis: -1, keepdims: true).cast(Matrices.real_dtype(a))
        [sign, size].map { |part| Matrices.unwrapped(part.squeeze(-1)) }
      end

      private

      def as_columns(a, b, name)
        sides = b.ndim == 1 ? b.expand_dims(1) : b
        return sides if sides.ndim >= 2 && sides.shape[-2] == a.shape[-2]

        raise ArgumentError, "#{name} needs a vector of #{a.shape[-2]} elements, or matrices with that many rows, " \
                             "not the shape #{b.shape}"
      end

      def joint_batch(a, b)
        batches = [a, b].map { |matrices| Matrices.batch(matrices) }
        batches.uniq.one? ? batches.first : batches.map { |shape| Native::Arrays.positions(a, shape) }.reduce(:+).shape
      end

      def spread(matrices, batch)
        Matrices.batch(matrices) == batch ? matrices : matrices.broadcast_to(batch + matrices.shape.last(2))
      end

      def solved(a, sides)
        return sides.dup if sides.empty?

        result = Matrices.on_failure(Matrices.run(:solve, a, nil, sides)) do |which, column|
          raise SingularMatrixError,
                "#{which} is singular, to the precision of #{a.dtype}: column #{column - 1} depends on those " \
                "before it. lstsq and pinv take singular matrices"
        end
        Matrices.cast(result.right, a.dtype)
      end

      # Numbers whose product is the determinant.
      def pivots(a) = a.empty? ? Matrices.zeros(a, a.shape.last) : Matrices.run(:determinant, a).values
    end
  end
end
