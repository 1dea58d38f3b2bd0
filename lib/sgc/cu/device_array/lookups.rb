# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # A copy of what some indices select, as `numpy.take` gives it.
      #
      # @param indices [DeviceArray, Array, Integer] of any shape, which takes the place of the axis
      # @param axis [Integer, nil] nil takes the elements in row-major order
      # @return [DeviceArray, Numeric, Boolean] an element if that is all that an Integer leaves
      # @raise [IndexError] for an index that is out of range
      def take(indices, axis: nil)
        taken = axis.nil? ? self[index_list(indices)] : along(Arguments.axis(axis, shape), index_list(indices))
        indices.is_a?(Integer) && taken.ndim.zero? ? taken.item : taken
      end

      # A copy of the elements that `indices` pick from each line along an axis, as `numpy.take_along_axis` gives it.
      #
      # @example
      #   a.take_along(a.argsort(axis: 1), axis: 1) == a.sort(axis: 1)
      # @param indices [DeviceArray, Array] with as many axes as this array; the others broadcast
      # @param axis [Integer, nil] nil takes the elements in row-major order
      # @return [DeviceArray]
      def take_along(indices, axis: -1)
        return flatten.take_along(indices) if axis.nil?

        Arrays.take_along(self, index_list(indices), Arguments.axis(axis, shape))
      end

      # Overwrites the elements that {#take_along} would give. Of repeated indices, any may win.
      #
      # @return [self]
      def put_along(indices, values, axis: -1)
        Arrays.put_along(self, index_list(indices), Arguments.axis(axis, shape), assignable(values))
        self
      end

      # A copy of the elements at some coordinates, as Numo's `at` gives it. Axes that are not named are taken whole.
      #
      # @example
      #   matrix.at([0, 1], [2, 0]) # matrix[0, 2] and matrix[1, 0]
      # @param lists [Array<DeviceArray, Array, Range, Integer>] the indices along each axis, which broadcast together
      # @return [DeviceArray]
      def at(*lists)
        indices = lists.each_with_index.map do |list, axis|
          index_list(list.is_a?(Range) && axis < ndim ? range_along(axis, list) : list)
        end
        Arrays.at(self, indices)
      end

      # @!macro [new] scatter
      #   Works in place, and takes every use of a repeated index into account.
      #   @param indices [DeviceArray, Array, Integer] of any shape
      #   @param values [DeviceArray, Array, Numeric] which broadcast to the shape that {#take} would give
      #   @param axis [Integer, nil] nil takes the elements in row-major order
      #   @return [self]
      #   @raise [IndexError] for an index that is out of range; nothing is changed then

      # Adds values to the elements that indices name. On a GPU, the last bits of a float's sum can vary between runs.
      #
      # @example
      #   DeviceArray.zeros(3).scatter_add([0, 2, 0], [1, 2, 3]) # [4, 0, 2]
      # @macro scatter
      def scatter_add(indices, values, axis: 0) = scatter(:sum, indices, values, axis)

      # Multiplies the elements that indices name.
      #
      # @macro scatter
      def scatter_mul(indices, values, axis: 0) = scatter(:prod, indices, values, axis)

      # Lowers the elements that indices name to the least of their values. NaN loses to every number.
      #
      # @macro scatter
      def scatter_min(indices, values, axis: 0) = scatter(:min, indices, values, axis)

      # Raises the elements that indices name to the greatest of their values. NaN loses to every number.
      #
      # @macro scatter
      def scatter_max(indices, values, axis: 0) = scatter(:max, indices, values, axis)

      private

      def index_list(indices)
        list = Arguments.array(indices, near: self)
        raise TypeError, "indices must be integers, not #{list.dtype}" unless list.empty? || list.integer?

        list.empty? ? list.cast(:int64) : list
      end

      def range_along(axis, range) = Arrays.positions(self, [shape[axis]])[range]

      # The extension takes contiguous totals of 32 or 64 bits. Any others are worked on in such a copy.
      def scatter(reduction, indices, values, axis)
        values = assignable(values)
        indices = index_list(indices)
        axis &&= Arguments.axis(axis, shape)
        return store(scattered_parts(reduction, indices, values, axis)) if complex?

        totals = as_totals
        values = in_own_dtype(values) unless float? || totals.dtype == dtype
        Arrays.accumulate(axis ? totals : totals.flatten, reduction, indices, axis || 0, values)
        totals.equal?(self) ? self : store(totals)
      end

      def as_totals
        return contiguous if Native.dtype_size(dtype) >= 4

        cast(float? ? :float32 : :int32)
      end

      def in_own_dtype(values)
        values.is_a?(DeviceArray) ? values.cast(dtype) : HostData.upload(values, dtype:, near: self)
      end

      def scattered_parts(reduction, indices, values, axis)
        raise TypeError, "of the scatters, only scatter_add takes complex numbers" unless reduction == :sum

        values = Arguments.array(values, near: self)
        Arrays.complex(real.scatter_add(indices, values.real, axis:), imag.scatter_add(indices, values.imag, axis:))
      end
    end
  end
end
