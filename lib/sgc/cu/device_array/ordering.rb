# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # @!macro [new] along
      #   Works along one axis, or through all the elements in row-major order. The result has this array's shape.
      #   @param along [Integer, nil] the axis, if `axis:` does not give it

      # Running sums, in the array's dtype; bools are counted. `nan: true` skips NaN.
      #
      # @macro along
      # @return [DeviceArray]
      def cumsum(along = nil, axis: nil, nan: false)
        Arrays.scan(without_nan(nan, 0), false, Arguments.optional_axis(along, axis, shape))
      end

      # Running products, in the array's dtype. `nan: true` skips NaN.
      #
      # @macro along
      # @return [DeviceArray]
      def cumprod(along = nil, axis: nil, nan: false)
        Arrays.scan(without_nan(nan, 1), true, Arguments.optional_axis(along, axis, shape))
      end

      # The elements in ascending order, with NaN last.
      #
      # @macro along
      # @return [DeviceArray]
      def sort(along = nil, axis: nil) = sorted(Arguments.optional_axis(along, axis, shape), false)

      # The positions along the axis that put the elements in order. Equal elements keep their order.
      #
      # @macro along
      # @return [DeviceArray]
      def argsort(along = nil, axis: nil) = sorted(Arguments.optional_axis(along, axis, shape), true)

      # As {#argsort}, but with row-major positions in the whole array, so that `a[a.sort_index(1)]` is `a.sort(1)`.
      #
      # @macro along
      # @return [DeviceArray]
      def sort_index(along = nil, axis: nil)
        axis = Arguments.optional_axis(along, axis, shape)
        order = sorted(axis, true)
        axis && ndim > 1 ? flat_positions(order, axis) : order
      end

      private

      def sorted(axis, indices)
        return Arrays.sort(flatten, indices).reshape_view(shape) unless axis

        Arrays.sort(swapaxes(axis, -1), indices).swapaxes(axis, -1).contiguous
      end

      def flat_positions(order, axis)
        inner = shape.drop(axis + 1).reduce(1, :*)
        positions = Arrays.positions(self, shape)
        (positions + ((order - (positions / inner % shape[axis])) * inner)).cast(size < 2**31 ? :int32 : :int64)
      end
    end
  end
end
