# frozen_string_literal: true

module SGC
  module Linalg
    class << self
      # Gaussian elimination with partial pivoting, of one matrix of any shape and rank, as LAPACK leaves it.
      #
      # @return [Array(CU::DeviceArray, CU::DeviceArray)] a matrix with L below its diagonal and U on and above it, and
      #   for each row the one that it was exchanged with
      def lu_factor(a)
        a = Matrices.one(a, "lu")
        return [a.dup, Matrices.zeros(a, 0, dtype: :int32)] if a.empty?

        result = Matrices.run(:lu, a)
        [Matrices.cast(result.matrices, a.dtype), result.values.cast(:int32) - 1]
      end

      # @return [Array<CU::DeviceArray>] a permutation matrix, unit lower triangular L and upper triangular U, whose
      #   product is `a`
      def lu(a)
        factors, swaps = lu_factor(a)
        rows, columns = factors.shape
        least = [rows, columns].min
        lower = factors[true, 0...least].tril(-1) + Matrices.identities(factors, rows, least)
        [Matrices.identities(factors, rows).take(row_order(swaps, rows), axis: 0).transpose.contiguous, lower,
         factors[0...least, true].triu]
      end

      # The factors of a symmetric or Hermitian matrix that need not be definite, by Bunch and Kaufman's pivoting, as
      # `scipy.linalg.ldl` gives them. It reads one triangle, and takes a few launches for each row.
      #
      # @param hermitian [Boolean] false for a complex matrix that equals its transpose
      # @return [Array<CU::DeviceArray>] L; D, with blocks of one or two rows; and the order of L's rows in which it is
      #   triangular. `l.dot(d).dot(l.transpose.conj)` is `a`
      def ldl(a, lower: true, hermitian: true)
        a = Matrices.square(Matrices.one(a, "ldl"), "ldl")
        return SymmetricElimination.new(a, hermitian).factors if lower

        l, d, order = SymmetricElimination.new(a.reverse, hermitian).factors
        [l.reverse.dup, d.reverse.dup, (a.shape.first - 1) - order.reverse]
      end

      private

      def row_order(swaps, rows)
        swaps.to_a.each_with_index.with_object([*0...rows]) do |(other, row), order|
          order[row], order[other] = order[other], order[row]
        end
      end
    end
  end
end
