# frozen_string_literal: true

module SGC
  module Linalg
    # One call of {Linalg.ldl}, on the lower triangle.
    # @api private
    class SymmetricElimination
      # The share of a column's greatest element that a pivot needs, which bounds the growth of the elements best.
      ENOUGH = (1 + Math.sqrt(17)) / 8

      def initialize(a, hermitian)
        @hermitian = hermitian
        @rest = a.tril + turned(a.tril(-1))
        @rest.diagonal.store(@rest.diagonal.real) if hermitian
        @lower = Matrices.identities(a, a.shape.first)
        @blocks = a.new_zeros
        @order = [*0...a.shape.first]
      end

      def factors
        first = 0
        first = eliminate(first, pivot(first)) while first < @order.size
        order = Native::Arrays.positions(@lower, [@order.size]).take(@order).cast(:int32)
        [@lower.take(order.argsort, axis: 0), @blocks, order]
      end

      private

      def turned(matrix) = @hermitian ? Matrices.adjoint(matrix) : matrix.transpose

      # Brings a block to the diagonal at `k`, and gives its number of rows.
      def pivot(k)
        column = @rest[k.., k].abs
        return 1 if column.size == 1 || !(column[0] < ENOUGH * column[1..].max) # rubocop:disable Style/InverseMethods

        other = k + 1 + column[1..].argmax
        rival, own = sizes_in_row(other, k)
        return 1 if column[0] * rival >= ENOUGH * (column[other - k]**2)

        rows = own >= ENOUGH * rival ? 1 : 2
        exchange(k + rows - 1, other, k)
        rows
      end

      # The greatest beside the diagonal, and the one on it.
      def sizes_in_row(row, first)
        sizes = @rest[row, first..].abs
        own = sizes[row - first]
        sizes[row - first] = 0
        [sizes.max, own]
      end

      def exchange(one, other, done)
        return if one == other

        @rest[[one, other], true] = @rest[[other, one], true]
        @rest[true, [one, other]] = @rest[true, [other, one]]
        @lower[[one, other], 0...done] = @lower[[other, one], 0...done]
        @order[one], @order[other] = @order[other], @order[one]
      end

      # Gives the first row after the block.
      def eliminate(first, rows)
        block = first...(first + rows)
        after = ((first + rows)..)
        @blocks[block, block] = @rest[block, block]
        multipliers = @rest[after, block].dot(inverse(@rest[block, block]))
        @lower[after, block] = multipliers
        @rest[after, after] -= multipliers.dot(@rest[block, after])
        first + rows
      end

      # A pivot is zero only over a column of zeros.
      def inverse(block) = block.size == 1 ? block.eq(0).where(0, block.reciprocal) : Linalg.inv(block)
    end
    private_constant :SymmetricElimination
  end
end
