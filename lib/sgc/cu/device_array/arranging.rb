# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # Grids of coordinates.
      #
      # @param axes [Array<DeviceArray, Array, Range>] the coordinates along each axis
      # @param indexing [Symbol] `:xy` has the first two axes exchanged, as pictures do, and `:ij` keeps their order
      # @return [Array<DeviceArray>] for each axis, its coordinate at every point
      def self.meshgrid(*axes, indexing: :xy)
        lines = listed(axes).map(&:flatten)
        places = (0...lines.size).to_a
        places[0, 2] = places.first(2).reverse if Arguments.choice(indexing, "indexing", %i[xy ij]) == :xy
        shape = lines.values_at(*places).map(&:size)
        lines.zip(places).map do |line, place|
          line.reshape(line.size, *[1] * (shape.size - place - 1)).broadcast_to(shape)
        end
      end

      # A copy that repeats the elements to fill a shape. It takes no memory while later work can fuse with it.
      #
      # @return [DeviceArray]
      def broadcast_to(*shape) = Arrays.broadcast(self, Arguments.shape(shape))

      # @param counts [Array<Integer>] how often to repeat the whole array along each of the last axes
      # @return [DeviceArray]
      def tile(*counts)
        counts = Arguments.shape(counts).map { |count| Arguments.count(count, "a count") }
        rank = [ndim, counts.size].max
        lengths, counts = [shape, counts].map { |list| ([1] * (rank - list.size)) + list }
        counts.each_with_index.reduce(reshape(lengths)) { |tiled, (count, axis)| tiled.repeated(axis, axis, count) }
      end

      # Repeats each element.
      #
      # @param counts [Integer, DeviceArray, Array<Integer>] one count for all, or one for each position, which waits
      # @param axis [Integer, nil] nil takes the elements in row-major order
      # @return [DeviceArray]
      def repeat(counts, axis: nil)
        return flatten.repeat(counts, axis: 0) if axis.nil?

        axis = Arguments.axis(axis, shape)
        return repeated(axis, axis + 1, Arguments.count(counts, "the count")) if counts.is_a?(Numeric)

        ends = checked_counts(Arguments.array(counts, near: self), shape[axis]).cumsum
        along(axis, ends.searchsorted(Arrays.positions(self, [ends.empty? ? 0 : ends[-1]]), side: :right))
      end

      # @param parts [Integer, Array<Integer>] a number of equal parts, or the positions at which to cut
      # @return [Array<DeviceArray>] views
      def split(parts, axis: 0)
        axis = Arguments.axis(axis, shape)
        length = shape[axis]
        cuts = parts.is_a?(Array) ? parts.map { |cut| Arguments.integer(cut, "a position") } : even_cuts(length, parts)
        cuts = cuts.map { |cut| (cut.negative? ? cut + length : cut).clamp(0, length) }
        [0, *cuts, length].each_cons(2).map { |start, stop| along(axis, start...[start, stop].max) }
      end

      # A copy whose elements have moved on, with those that leave at the end coming back at the start.
      #
      # @param shift [Integer, Array<Integer>]
      # @param axis [Integer, Array<Integer>, nil] nil takes the elements in row-major order
      # @return [DeviceArray]
      def roll(shift, axis: nil)
        return flatten.roll(shift, axis: 0).reshape_view(shape) if axis.nil?

        axes = [*axis].map { |one| Arguments.axis(one, shape) }
        shifts = shift.is_a?(Array) ? shift : [shift] * axes.size
        raise ArgumentError, "there are #{shifts.size} shifts for the axes #{axes}" unless shifts.size == axes.size

        axes.zip(shifts).reduce(dup) { |rolled, (one, by)| rolled.rolled(one, Arguments.integer(by, "a shift")) }
      end

      # Differences of neighbours, each taken from the next. Those of bools say where they change.
      #
      # @param n [Integer] how many times to take them
      # @return [DeviceArray]
      def diff(n = 1, axis: -1)
        axis = Arguments.axis(axis, shape)
        [Arguments.count(n, "n"), shape[axis]].min.times.reduce(dup) do |terms, _|
          later, earlier = [1.., 0...-1].map { |range| terms.along(axis, range) }
          dtype == :bool ? later.ne(earlier) : later - earlier
        end
      end

      protected

      # Repeats along a new axis at `place`, and joins that with `axis`.
      def repeated(axis, place, count)
        return self if count == 1 && place == axis

        joined = shape.tap { |lengths| lengths[axis] *= count }
        expand_dims(place).broadcast_to(shape.insert(place, count)).reshape_view(joined)
      end

      def rolled(axis, shift)
        cut = empty? ? 0 : -shift % shape[axis]
        cut.zero? ? self : along(axis, cut..).concatenate(along(axis, 0...cut), axis:)
      end

      private

      def checked_counts(counts, length)
        raise TypeError, "counts must be integers, not #{counts.dtype}" unless counts.empty? || counts.integer?
        raise ArgumentError, "a count is #{counts.min}, and must not be negative" if counts.lt(0).any?

        counts.cast(:int64).broadcast_to(length)
      end

      def even_cuts(length, parts)
        count = Arguments.integer(parts, "the number of parts")
        unless count.between?(1, [length, 1 << 16].max) && (length % count).zero?
          raise ArgumentError, "a length of #{length} has no #{parts} equal parts; give the positions at which to cut"
        end

        (1...parts).map { |part| part * length / parts }
      end
    end
  end
end
