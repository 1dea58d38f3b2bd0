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
        axis = Arguments.optional_axis(along, axis, shape)
        factors = without_nan(nan, 1)
        return Arrays.scan(factors, true, axis) unless complex?

        (axis ? factors : factors.flatten).running_complex_products(axis || 0).reshape_view(shape)
      end

      # The elements in order, with NaN last either way.
      #
      # @macro along
      # @return [DeviceArray]
      def sort(along = nil, axis: nil, descending: false)
        sorted(Arguments.optional_axis(along, axis, shape), false, descending)
      end

      # The positions along the axis that put the elements in order. Equal elements keep their order.
      #
      # @macro along
      # @return [DeviceArray]
      def argsort(along = nil, axis: nil, descending: false)
        sorted(Arguments.optional_axis(along, axis, shape), true, descending)
      end

      # As {#argsort}, but with row-major positions in the whole array, so that `a[a.sort_index(1)]` is `a.sort(1)`.
      #
      # @macro along
      # @return [DeviceArray]
      def sort_index(along = nil, axis: nil, descending: false)
        axis = Arguments.optional_axis(along, axis, shape)
        order = sorted(axis, true, descending)
        axis && ndim > 1 ? flat_positions(order, [axis], true) : order
      end

      # The `k` largest elements along an axis, largest first. The earlier of equals wins, and NaN always loses.
      #
      # @param axis [Integer, nil] nil takes the elements in row-major order
      # @param largest [Boolean] false for the smallest, smallest first
      # @return [Array(DeviceArray, DeviceArray)] the elements, and their positions along the axis
      def top_k(k, axis: -1, largest: true)
        return flatten.top_k(k, largest:) if axis.nil?

        axis = Arguments.axis(axis, shape)
        length = shape[axis]
        if Arguments.count(k, "k") > length
          raise ArgumentError, "k is #{k}, and axis #{axis} has only #{length} elements"
        end
        return swapaxes(axis, -1).top_k(k, largest:).map { _1.swapaxes(axis, -1).contiguous } if axis < ndim - 1

        Arrays.first_sorted(self, k, largest) || first_of_whole_sort(k, largest)
      end

      # Where values would go in this array, which has one axis and is in ascending order.
      #
      # @param values [DeviceArray, Array, Numeric]
      # @param side [Symbol] `:left` for the place before equal elements, and `:right` for the one after
      # @return [DeviceArray, Integer] an Integer for a number, which waits
      def searchsorted(values, side: :left)
        after = Arguments.choice(side, "side", %i[left right]) == :right
        raise ArgumentError, "searchsorted needs a sorted array of one axis, not the shape #{shape}" unless ndim == 1

        wanted = values.is_a?(DeviceArray) ? values : HostData.upload(values, dtype: (dtype if float?), near: self)
        places = empty? ? Arrays.empty(self, wanted.shape, :int32, false).store(0) : searched(wanted, after)
        HostData.scalar?(values) ? places.item : places
      end

      private

      def sorted(axis, indices, descending)
        return Arrays.sort(flatten, indices, descending).reshape_view(shape) unless axis

        Arrays.sort(swapaxes(axis, -1), indices, descending).swapaxes(axis, -1).contiguous
      end

      def first_of_whole_sort(count, descending)
        places = Arrays.sort(self, true, descending)[false, 0...count].dup
        [take_along(places), places]
      end

      # In a dtype that holds both. None does for uint64 and a signed dtype, so values beyond this one's go to an end.
      def searched(values, after)
        common = search_dtype(values)
        places = Arrays.search(DeviceArray.cast(self, dtype: common), DeviceArray.cast(values, dtype: common), after)
        return places unless common.end_with?("int64") && values.dtype != common

        common == :uint64 ? values.lt(0).where(0, places) : (values >= 2**63).where(size, places)
      end

      def search_dtype(values)
        return dtype if dtype == values.dtype
        return dtype == :uint64 ? :uint64 : :int64 unless inexact? || values.inexact?

        Arrays.promote(widened.dtype, values.widened.dtype)
      end
    end
  end
end
