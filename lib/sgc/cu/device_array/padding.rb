# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # A copy with a border, as `numpy.pad` makes it.
      #
      # @param widths [Integer, Array] one width, `[before, after]`, or such a pair for each axis
      # @param mode [Symbol] `:constant` fills with `value`, `:edge` with the nearest element, `:reflect` with a mirror
      #   image that leaves the edge out, `:symmetric` with one that repeats it, and `:wrap` with the other end
      # @return [DeviceArray]
      def pad(widths, mode: :constant, value: 0)
        mode = Arguments.choice(mode, "mode", %i[constant edge reflect symmetric wrap])
        pairs = pad_widths(widths)
        return padded_with(value, pairs) if mode == :constant

        self[*shape.zip(pairs).map { |length, pair| pair.sum.zero? || pad_sources(length, pair, mode) }, false].dup
      end

      private

      def pad_widths(widths)
        pairs = widths.is_a?(Array) && widths.first.is_a?(Array) ? widths : [[*widths]]
        pairs *= ndim if pairs.size == 1
        unless pairs.size == ndim && pairs.all? { |pair| pair.is_a?(Array) && pair.size.between?(1, 2) }
          raise ArgumentError, "pad takes one width, [before, after], or #{ndim} such pairs, not #{widths.inspect}"
        end

        pairs.map { |pair| pair.values_at(0, -1).map { |width| Arguments.count(width, "a width") } }
      end

      def padded_with(value, pairs)
        padded = Arrays.empty(self, shape.zip(pairs).map { |length, pair| length + pair.sum }, dtype, false).fill(value)
        padded[*shape.zip(pairs).map { |length, (before, _)| before...(before + length) }, false] = self
        padded
      end

      # For each position along a padded axis, the one that it copies.
      def pad_sources(length, (before, after), mode)
        raise ArgumentError, "an empty axis can be padded only with a constant" if length.zero?

        places = Arrays.positions(self, [before + length + after]) - before
        return places.clip(0, length - 1) if mode == :edge
        return places % length if mode == :wrap

        twice = mode == :symmetric ? 1 : 0
        period = [2 * (length - 1 + twice), 1].max
        (places % period).then { |turned| DeviceArray.minimum(turned, (period - twice) - turned) }
      end
    end
  end
end
