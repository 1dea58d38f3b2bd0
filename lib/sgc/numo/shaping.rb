# frozen_string_literal: true

module SGC
  module Numo
    class NArray
      def view = viewed { |outline| outline }

      # @param axes [Array<Integer>] the new order, which any that are left out go before; by default the reverse
      def transpose(*axes)
        return reversed_axes if axes.empty?

        order = axes.map { |axis| checked_axis(axis) }
        raise ArgumentError, "the axes #{axes} name one twice" unless order.uniq.size == order.size

        order = [*0...ndim] - order + order if order.size < ndim
        viewed { |outline| Arrays.permute(outline, order) }
      end

      def swapaxes(first, second) = viewed { |outline| outline.swapaxes(checked_axis(first), checked_axis(second)) }

      def expand_dims(axis)
        raise DimensionError, "invalid axis (#{axis} for #{ndim}-dimension)" unless (-ndim - 1..ndim).cover?(axis)

        self[*[true] * (axis % (ndim + 1)), :new, false]
      end

      def reverse(*axes, axis: nil) = viewed { |outline| outline.reverse(checked_axes(axes, axis)) }
      def fliplr = reverse(1)
      def flipud = reverse(0)

      # Turns it a quarter turn from the first of the axes toward the second, so many times.
      def rot90(times = 1, axes = [0, 1])
        case times % 4
        when 0 then view
        when 1 then reverse(axes.last).swapaxes(*axes)
        when 2 then reverse(*axes)
        else reverse(axes.first).swapaxes(*axes)
        end
      end

      # @return [NArray] a view of all the elements along one axis
      def flatten = self[true]

      # @param lengths [Array<Integer, nil, true>] nil or true stands for what the others leave
      # @return [NArray] a copy
      def reshape(*lengths) = Roam.copy(self).reshape!(*lengths)

      def reshape!(*lengths)
        check_mutable
        raise "cannot change the shape of a view whose elements do not lie side by side; use reshape" unless contiguous?

        Roam.assume(self, viewed { |outline| outline.reshape_view(lengths_in(lengths)) })
      end

      private

      # The view that the block makes of a DeviceArray with this layout.
      def viewed
        outline = Roam.outline(self)
        Roam.view(self, outline, yield(outline))
      end

      def along(axis, index) = self[*[true] * axis, index, false]
    end
  end
end
