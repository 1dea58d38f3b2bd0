# frozen_string_literal: true

module SGC
  module Numo
    class NArray
      # The value below which so many percent of the elements lie.
      def percentile(percent, axis: nil)
        along = reduced_axes([], axis)
        wrap((is_a?(RObject) ? DFloat.cast(self) : self).then { Roam.operand(_1) }.percentile(percent, axis: along))
      end

      # @return [Int32] the positions along one axis, by default the last, that put the elements in order
      def argsort(along = -1, axis: along) = wrap(engine.argsort(axis && !ndim.zero? ? checked_axis(axis) : nil))

      private

      def checked_axis(axis)
        raise TypeError, "an axis is an Integer, not #{axis.inspect}" unless axis.is_a?(Integer)
        raise DimensionError, "invalid axis (#{axis} for #{ndim}-dimension)" if axis >= ndim || axis < -ndim

        axis % ndim
      end

      # Those given as arguments or with `axis:`, in order. None stands for all.
      def checked_axes(listed, keyword)
        return [checked_axis(keyword)] if keyword.is_a?(Integer) && listed.empty?
        return Array.new(ndim, &:itself) if keyword.nil? && listed.empty?
        raise ArgumentError, "give axes as arguments or with axis:, not both" unless keyword.nil? || listed.empty?

        given = [*listed, keyword].flatten.compact
        return checked_axes([], nil) if given.empty?

        given.flat_map { |one| one.is_a?(Range) ? axes_in(one) : checked_axis(one) }.uniq.sort
      end

      def axes_in(range)
        last = range.end || -1
        last = range.exclude_end? && range.end ? last - 1 : last
        [*checked_axis(range.begin || 0)..checked_axis(last)]
      end

      def reduced_axes(listed, keyword)
        raise ShapeError, "cannot reduce empty NArray" if empty?

        checked_axes(listed, keyword)
      end

      # The engine's method of this name.
      def reduced(name, axes, axis, keepdims, nan)
        wrap(engine.public_send(name, axis: reduced_axes(axes, axis), keepdims:, nan:))
      end

      # The same, by a shorter way, for a reduction that is one of the engine's own.
      def folded(name, axes, axis, keepdims, nan)
        return reduced(name, axes, axis, keepdims, nan) if nan

        along = reduced_axes(axes, axis)
        return Arrays.reduce_whole(engine, name) if along.size == ndim && !keepdims

        Roam.adopt(Arrays.reduce(engine, name, along, keepdims))
      end

      # Yields a DeviceArray and an axis, or nil for all, along which the block makes an array of the same shape.
      def across(along, array = engine)
        return yield(array, nil) if along.size == ndim
        return yield(array, along.first) if along.size == 1

        order = [*0...ndim] - along + along
        moved = array.transpose(order)
        rows = yield(moved.reshape(nil, shape.values_at(*along).reduce(:*)), 1)
        rows.reshape(moved.shape).transpose(order.each_index.map { |axis| order.index(axis) })
      end
    end
  end
end
