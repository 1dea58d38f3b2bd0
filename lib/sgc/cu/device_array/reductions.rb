# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # @!macro [new] reduction
      #   Reduces the given axes, or all. With none left it waits and gives a Ruby value; otherwise a DeviceArray.
      #   @param axes [Array<Integer>] the axes to reduce, if `axis:` does not give them
      #   @param axis [Integer, Array<Integer>, Range, nil]
      #   @param keepdims [Boolean] whether the reduced axes stay, with length 1

      # The sum: in 64 bits for integers, and for floats as accurate as in double precision. `nan: true` skips NaN.
      #
      # @macro reduction
      # @return [Numeric, DeviceArray]
      def sum(*axes, axis: nil, keepdims: false, nan: false)
        reduced(without_nan(nan, 0), :sum, axes, axis, keepdims)
      end

      # The product, typed as {#sum} is. `nan: true` skips NaN.
      #
      # @macro reduction
      # @return [Numeric, DeviceArray]
      def prod(*axes, axis: nil, keepdims: false, nan: false)
        factors = without_nan(nan, 1)
        return reduced(factors, :prod, axes, axis, keepdims) unless complex?

        reducing(axes, axis, keepdims) { |along| factors.complex_product(along, keepdims) }
      end

      # The least element. As in Numo, NaN is skipped, unless `nan: true` asks for it to be the result.
      #
      # @macro reduction
      # @return [Numeric, Boolean, DeviceArray]
      # @raise [ArgumentError] if a reduced axis is empty
      def min(*axes, axis: nil, keepdims: false, nan: false) = extremum(:min, axes, axis, keepdims, nan)

      # The greatest element; see {#min}.
      #
      # @macro reduction
      # @return [Numeric, Boolean, DeviceArray]
      def max(*axes, axis: nil, keepdims: false, nan: false) = extremum(:max, axes, axis, keepdims, nan)

      # @return [Array] {#min} and {#max}, which take the same arguments
      def minmax(...) = [min(...), max(...)]

      # {#max} minus {#min}, in the array's dtype.
      #
      # @macro reduction
      # @return [Numeric, DeviceArray]
      def ptp(*axes, axis: nil, keepdims: false, nan: false)
        reducing(axes, axis, keepdims) do |along|
          extreme(:max, along, keepdims, nan) - extreme(:min, along, keepdims, nan)
        end
      end

      # The position of the first least element along the reduced axes. NaN is treated as by {#min}.
      #
      # @macro reduction
      # @return [Integer, DeviceArray]
      def argmin(*axes, axis: nil, keepdims: false, nan: false) = extremum(:argmin, axes, axis, keepdims, nan)

      # The position of the first greatest element along the reduced axes. NaN is treated as by {#max}.
      #
      # @macro reduction
      # @return [Integer, DeviceArray]
      def argmax(*axes, axis: nil, keepdims: false, nan: false) = extremum(:argmax, axes, axis, keepdims, nan)

      # As {#argmin}, but with row-major positions in the whole array, so that `a[a.min_index(1)]` is `a.min(1)`.
      #
      # @macro reduction
      # @return [Integer, DeviceArray]
      def min_index(*axes, axis: nil, keepdims: false, nan: false) = extreme_index(:argmin, axes, axis, keepdims, nan)

      # The same for {#argmax}.
      #
      # @macro reduction
      # @return [Integer, DeviceArray]
      def max_index(*axes, axis: nil, keepdims: false, nan: false) = extreme_index(:argmax, axes, axis, keepdims, nan)

      # How many elements are true, or not zero.
      #
      # @macro reduction
      # @return [Integer, DeviceArray]
      def count_true(*axes, axis: nil, keepdims: false) = cast(:bool).sum(*axes, axis:, keepdims:)

      # How many elements are false, or zero.
      #
      # @macro reduction
      # @return [Integer, DeviceArray]
      def count_false(*axes, axis: nil, keepdims: false) = eq(0).sum(*axes, axis:, keepdims:)

      # Whether every element is true, or not zero.
      #
      # @macro reduction
      # @return [Boolean, DeviceArray]
      def all?(*axes, axis: nil, keepdims: false) = zero_count(count_false(*axes, axis:, keepdims:))

      # Whether no element is true, or other than zero.
      #
      # @macro reduction
      # @return [Boolean, DeviceArray]
      def none?(*axes, axis: nil, keepdims: false) = zero_count(count_true(*axes, axis:, keepdims:))

      # Whether some element is true, or not zero.
      #
      # @macro reduction
      # @return [Boolean, DeviceArray]
      def any?(*axes, axis: nil, keepdims: false) = none?(*axes, axis:, keepdims:) ^ true

      private

      def reducing(axes, axis, keepdims)
        lengths = shape
        along = Arguments.axes(axes, axis, lengths)
        result = yield along
        along.size == lengths.size && !keepdims ? result.item : result
      end

      def reduced(array, reduction, axes, axis, keepdims)
        return Arrays.reduce_whole(array, reduction) if axes.empty? && axis.nil? && !keepdims

        reducing(axes, axis, keepdims) { |along| Arrays.reduce(array, reduction, along, keepdims) }
      end

      def extremum(reduction, axes, axis, keepdims, nan)
        return reduced(self, reduction, axes, axis, keepdims) unless nan

        reducing(axes, axis, keepdims) { |along| extreme(reduction, along, keepdims, nan) }
      end

      def extreme_index(reduction, axes, axis, keepdims, nan)
        along = Arguments.axes(axes, axis, shape)
        return extremum(reduction, axes, axis, keepdims, nan) if along.size == ndim

        flat_positions(extreme(reduction, along, keepdims, nan), along, keepdims)
      end

      # Turns row-major positions among some axes into positions in the whole array. `places` has the other axes, and
      # with `keepdims` those too.
      def flat_positions(places, along, keepdims)
        lengths = shape
        own = unraveled(size < 2**31 ? places : places.cast(:int64), along, lengths)
        kept = keepdims ? lengths.each_index : [*0...ndim] - along
        positions = lengths.each_index.map do |axis|
          own[axis] || Arrays.positions(self, [lengths[axis], *[1] * kept.count { |other| other > axis }])
        end
        raveled(positions, lengths).cast(size < 2**31 ? :int32 : :int64)
      end

      def unraveled(places, along, lengths)
        inner = along.drop(1).reverse.to_h { |axis| [axis, (places % lengths[axis]).tap { places /= lengths[axis] }] }
        inner.merge(along.first => places)
      end

      def raveled(coordinates, lengths)
        coordinates.zip(lengths).drop(1).reduce(coordinates.first) { |outer, (inner, length)| (outer * length) + inner }
      end

      def reduced_size(along) = shape.values_at(*along).reduce(1, :*)

      def reduced_shape(along, keepdims)
        shape.each_with_index.filter_map { |length, axis| along.include?(axis) ? keepdims && 1 : length }
      end

      # A matrix with a row for each result of a reduction.
      def rows_of(along)
        kept = (0...ndim).to_a - along
        transpose(kept + along).reshape(reduced_size(kept), reduced_size(along))
      end

      def zero_count(count) = count.is_a?(Integer) ? count.zero? : count.eq(0)

      def without_nan(wanted, neutral) = wanted && inexact? ? isnan.where(neutral, self) : self

      def extreme(reduction, along, keepdims, nan)
        result = Arrays.reduce(self, reduction, along, keepdims)
        return result unless nan && float?

        instead = reduction.start_with?("arg") ? Arrays.reduce(isnan, :argmax, along, keepdims) : Float::NAN
        Arrays.reduce(isnan, :max, along, keepdims).where(instead, result)
      end
    end
  end
end
