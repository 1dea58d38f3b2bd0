# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # @param by [Integer] how far above the main diagonal, if `offset:` does not give it
      # @param axes [Array(Integer, Integer)] the axes of the rows and of the columns
      # @return [DeviceArray] a view without those axes, and with the diagonal as its last
      def diagonal(by = 0, offset: by, axes: [-2, -1])
        matrices = with_matrices_last(axes)
        rows, columns = matrices.shape.last(2)
        corner = [(-Arguments.integer(offset, "the offset")).clamp(0, rows), offset.clamp(0, columns)]
        inherit(Arrays.diagonal(matrices[false, *corner.map { |start| start.. }]))
      end

      # @param offset [Integer] how far above the main diagonal
      # @return [DeviceArray] square matrices with the last axis on a diagonal, and 0 elsewhere
      def diag(offset = 0)
        raise ArgumentError, "diag needs an axis" if ndim.zero?

        side = shape.last + Arguments.integer(offset, "the offset").abs
        Arrays.empty(self, [*shape[...-1], side, side], dtype, false).store(0).tap { _1.diagonal(offset).store(self) }
      end

      # @param by [Integer] the highest diagonal to keep, if `offset:` does not give it
      # @return [DeviceArray] a copy of each matrix in the last two axes, with 0 above that diagonal
      def tril(by = 0, offset: by) = triangle(:<=, offset)

      # @param by [Integer] the lowest diagonal to keep, if `offset:` does not give it
      # @return [DeviceArray] a copy of each matrix in the last two axes, with 0 below that diagonal
      def triu(by = 0, offset: by) = triangle(:>=, offset)

      # The sum of a {#diagonal}, which takes the same arguments.
      #
      # @return [Numeric, DeviceArray] a number for one matrix, which waits
      def trace(...) = diagonal(...).sum(axis: -1)

      private

      def check_matrices = ndim < 2 && raise(ArgumentError, "matrices need two axes or more, not the shape #{shape}")

      def with_matrices_last(axes)
        check_matrices
        axes = [*axes].map { |axis| Arguments.axis(axis, shape) }
        unless axes.size == 2 && axes.uniq == axes
          raise ArgumentError, "a diagonal needs two different axes, not #{axes}"
        end

        transpose((0...ndim).to_a - axes + axes)
      end

      def triangle(comparison, offset)
        check_matrices
        rows, columns = shape.last(2)
        offset = Arguments.integer(offset, "the offset").clamp(-rows, columns)
        kept = Arrays.positions(self, [columns]).public_send(comparison, Arrays.positions(self, [rows, 1]) + offset)
        kept.where(self, false)
      end
    end
  end
end
