# frozen_string_literal: true

module SGC
  module Numo
    class NArray
      class << self
        # Arrays with fewer axes than the others are given more in front.
        def concatenate(arrays, axis: 0)
          type = equal?(NArray) ? array_type(list_of(arrays)) : self
          arrays = list_of(arrays).map { |array| type.cast(array) }
          rank = [*arrays.map(&:ndim), 1].max
          raise ArgumentError, "axis #{axis} is out of range for #{rank} axes" unless (-rank...rank).cover?(axis)

          join(type, with_axes(arrays, rank) { _1[:new, false] }, axis % rank)
        end

        def vstack(arrays) = concatenate(with_axes(arrays, 2) { _1[:new, false] })
        def column_stack(arrays) = concatenate(with_axes(arrays, 2) { _1[false, :new] }, axis: 1)

        def hstack(arrays)
          arrays = with_axes(arrays, 1) { _1[:new] }
          concatenate(arrays, axis: arrays.all? { |array| array.ndim == 1 } ? 0 : 1)
        end

        def dstack(arrays)
          concatenate(with_axes(arrays, 3) { _1.ndim == 2 ? _1[false, :new] : _1[:new, false] }, axis: 2)
        end

        private

        def list_of(arrays)
          raise TypeError, "expected an Array of arrays, not #{arrays.class}" unless arrays.is_a?(Array)

          arrays.empty? ? raise(ArgumentError, "there are no arrays to join") : arrays
        end

        # Each with at least so many axes, of which the block adds one.
        def with_axes(arrays, count)
          list_of(arrays).map do |data|
            array = cast(data)
            array = yield(array) while array.ndim < count
            array
          end
        end

        def join(type, arrays, axis)
          shapes = arrays.map(&:shape)
          odd = shapes.find { |shape| shape.dup.fill(0, axis, 1) != shapes.first.dup.fill(0, axis, 1) }
          raise ShapeError, "cannot join the shapes #{shapes.first} and #{odd} along axis #{axis}" if odd

          joined = type.new(shapes.first.dup.fill(shapes.sum { |shape| shape[axis] }, axis, 1))
          arrays.reduce(0) do |start, array|
            (start + array.shape[axis]).tap { |stop| joined[*[true] * axis, start...stop, false] = array }
          end
          joined
        end
      end

      def concatenate(*others, axis: 0) = type.concatenate([self, *others], axis: checked_axis(axis))

      # @param axis [Integer, nil] nil joins the elements of both in row-major order
      def append(other, axis: nil)
        other = type.cast(other)
        return type.concatenate([flatten, other.flatten]) if axis.nil?
        raise DimensionError, "cannot append #{other.ndim} dimensions to #{ndim}" unless other.ndim == ndim

        concatenate(other, axis:)
      end

      # @param parts [Integer, Array<Integer>, NArray] a number of parts, or the positions at which to cut
      # @return [Array<NArray>] views
      def split(parts, axis: 0)
        axis = checked_axis(axis)
        length = shape[axis]
        cuts = parts.is_a?(Integer) ? even_cuts(length, parts) : parts.to_a
        cuts = cuts.map { |cut| (cut.negative? ? cut + length : cut).clamp(0, length) }
        [0, *cuts, length].each_cons(2).map { |from, to| along(axis, from...[from, to].max) }
      end

      def vsplit(parts) = split(parts, axis: 0)
      def hsplit(parts) = split(parts, axis: 1)
      def dsplit(parts) = split(parts, axis: 2)

      def tile(*counts)
        wrap(Roam.operands(size * counts.flatten.reduce(1, :*), [self]).first.tile(*counts))
      end

      # @param counts [Integer, Array<Integer>, NArray] one count for all, or one for each position
      def repeat(counts, axis: nil)
        axis &&= checked_axis(axis)
        return wrap(Roam.operands(size * counts.abs, [self]).first.repeat(counts, axis:)) if counts.is_a?(Integer)

        own, each = Roam.operands(0, [self, Int64.cast(counts)])
        wrap(own.repeat(each, axis:))
      end

      private

      # The first parts are one longer, if they cannot all be equal.
      def even_cuts(length, parts)
        raise ArgumentError, "cannot split a length of #{length} into #{parts} parts" unless parts.between?(1, length)

        each, longer = length.divmod(parts)
        (1...parts).map { |part| (part * each) + [part, longer].min }
      end
    end
  end
end
