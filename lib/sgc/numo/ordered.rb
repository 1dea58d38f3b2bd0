# frozen_string_literal: true

module SGC
  module Numo
    # What the arrays of real numbers have.
    module Ordered
      include Native::RoamingOrder

      # The methods of their classes.
      module Choosing
        # @param nan [Boolean] whether NaN wins
        def maximum(first, second, nan: false) = cast(first).view.send(:chosen, :maximum, cast(second).view, nan)
        def minimum(first, second, nan: false) = cast(first).view.send(:chosen, :minimum, cast(second).view, nan)
      end

      def lt(other) = self < other
      def le(other) = self <= other
      def gt(other) = self > other
      def ge(other) = self >= other

      # It has the sign of the dividend.
      def %(other)
        return RObject.cast(self) % other if other.is_a?(RObject)

        combined(other) { |left, right| left.remainder(integers?(left) ? divisor(right) : right) }
      end

      # The quotient is rounded toward zero.
      def divmod(other)
        other = other.view if other.is_a?(NArray)
        rest = view % other
        [view.send(:combined, other) { |left, right| left.quotient(right) }, rest]
      end

      # @param min [Numeric, NArray, nil] nil for no bound
      def clip(min, max)
        raise ArgumentError, "clip needs at least one bound" if min.nil? && max.nil?

        raise NArray::OperationError, "min is greater than max" if min && max && crossed?(min, max)
        return clip_by_arrays(min, max) unless Casting.scalar?(min) && Casting.scalar?(max)

        transformed { |own| Arrays.apply(:clip, own, *[min, max].map { _1 ? Casting.number(type, _1) : own }) }
      end

      def min(*axes, axis: nil, keepdims: false, nan: false) = folded(:min, axes, axis, keepdims, nan)
      def max(*axes, axis: nil, keepdims: false, nan: false) = folded(:max, axes, axis, keepdims, nan)
      def argmin(*axes, axis: nil, keepdims: false, nan: false) = folded(:argmin, axes, axis, keepdims, nan)
      def argmax(*axes, axis: nil, keepdims: false, nan: false) = folded(:argmax, axes, axis, keepdims, nan)
      def min_index(*axes, axis: nil, keepdims: false, nan: false) = reduced(:min_index, axes, axis, keepdims, nan)
      def max_index(*axes, axis: nil, keepdims: false, nan: false) = reduced(:max_index, axes, axis, keepdims, nan)
      def ptp(*axes, axis: nil, keepdims: false, nan: false) = reduced(:ptp, axes, axis, keepdims, nan)
      def minmax(...) = [min(...), max(...)]

      def median(*axes, axis: nil, keepdims: false, nan: false) = reduced(:median, axes, axis, keepdims, nan)

      # NaN goes last, whatever `nan:` says.
      def sort(*axes, axis: nil, nan: false) # rubocop:disable Lint/UnusedMethodArgument
        finished(across(checked_axes(axes, axis)) { |array, along| array.sort(along) })
      end

      # @return [Int32] row-major positions in the whole array
      def sort_index(*axes, axis: nil, nan: false) # rubocop:disable Lint/UnusedMethodArgument
        along = checked_axes(axes, axis)
        return wrap(engine.sort_index(along.size == ndim ? nil : along.first)) if [1, ndim].include?(along.size)

        order = nil
        across(along) { |rows, _| order = rows.argsort(1) }
        wrap(across(along, Arrays.positions(order, shape)) { |rows, _| rows.take_along(order).cast(order.dtype) })
      end

      private

      def clip_by_arrays(*bounds)
        bounds = bounds.map { |bound| type.cast(bound || self) }
        lengths = bounds.reduce(shape) { |joint, bound| joint_shape(joint, bound.shape) }
        finished(Arrays.apply(:clip, *Roam.operands(lengths.reduce(1, :*), [self, *bounds])))
      end

      def crossed?(min, max) = [min, max].all?(Numeric) ? min > max : NArray.cast(min).gt(NArray.cast(max)).any?

      def chosen(name, other, nan)
        combined(other) do |left, right|
          choice = Arrays.apply(name, left, right)
          nan && is_a?(Floats) ? (left.isnan | right.isnan).where(Float::NAN, choice) : choice
        end
      end
    end
    private_constant :Ordered
  end
end
