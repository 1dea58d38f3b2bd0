# frozen_string_literal: true

module SGC
  module Numo
    class NArray
      class << self
        # @return [Int32] the row-major positions on and above a diagonal, in a matrix of this shape
        def triu_indices(rows, columns, offset = 0) = above(rows, columns).ge(offset).where

        def tril_indices(rows, columns, offset = 0) = above(rows, columns).le(offset).where
        def diag_indices(rows, columns, offset = 0) = above(rows, columns).eq(offset).where

        private

        # How far each element is above the main diagonal.
        def above(rows, columns) = Int32.new(columns).seq - Int32.new(rows, 1).seq
      end

      def triu_indices(offset = 0) = NArray.triu_indices(*matrix_shape, offset)
      def tril_indices(offset = 0) = NArray.tril_indices(*matrix_shape, offset)
      def diag_indices(offset = 0) = NArray.diag_indices(*matrix_shape, offset)

      def triu(offset = 0) = matrix_shape && wrap(engine.triu(offset))
      def tril(offset = 0) = matrix_shape && wrap(engine.tril(offset))
      def triu!(offset = 0) = store(triu(offset))
      def tril!(offset = 0) = store(tril(offset))

      # It takes an offset above the main diagonal, and an Array of two axes, in either order.
      #
      # @return [NArray] a view, whose last axis is the diagonal
      def diagonal(*arguments)
        matrix_shape
        lists, numbers = arguments.compact.partition { |argument| argument.is_a?(Array) }
        offset = Integer(numbers.first || 0)
        axes = (lists.first || [-2, -1]).map { |axis| checked_axis(axis) }.sort
        rows, columns = shape.values_at(*axes)
        unless offset.zero? || offset.between?(1 - rows, columns - 1)
          raise ArgumentError, "the shape #{shape} has no diagonal at the offset #{offset}"
        end

        diagonal_view(offset, axes)
      end

      # @return [NArray] square matrices with the last axis on a diagonal
      def diag(offset = 0)
        side = shape.last + offset.abs
        type.zeros(*shape[...-1], side, side).tap { |matrices| matrices.diagonal(offset).store(self) }
      end

      def trace(offset = nil, axis = nil, nan: false) = diagonal(offset, axis).sum(axis: -1, nan:)

      private

      def diagonal_view(offset, axes) = viewed { |outline| outline.diagonal(offset, axes:) }

      def matrix_shape
        ndim >= 2 ? shape.last(2) : raise(DimensionError, "matrices need two axes or more, not the shape #{shape}")
      end
    end
  end
end
