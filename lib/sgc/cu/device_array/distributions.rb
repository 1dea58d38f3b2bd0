# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # The middle element, or the mean of the middle two, typed as {#mean} is. NaN is treated as by {#min}.
      #
      # @macro reduction
      # @return [Float, DeviceArray]
      # @raise [ArgumentError] if a reduced axis is empty
      def median(*axes, axis: nil, keepdims: false, nan: false)
        statistic(axes, axis, keepdims) do |along|
          between_ranks("median", along, keepdims, nan, 0.5) { |low, high| (low / 2) + (high / 2) }
        end
      end

      # The value below which a share of the elements lie, interpolated as NumPy does. It is otherwise as {#median}.
      #
      # @param shares [Numeric, Array<Numeric>] from 0 to 1; an Array gives the result a first axis
      # @macro reduction
      # @return [Float, DeviceArray]
      def quantile(shares, *axes, axis: nil, keepdims: false, nan: false)
        ranked(shares, 1, [axes, axis, keepdims], nan)
      end

      # As {#quantile}, in percent.
      #
      # @return [Float, DeviceArray]
      def percentile(shares, *axes, axis: nil, keepdims: false, nan: false)
        ranked(shares, 100, [axes, axis, keepdims], nan)
      end

      # Counts the elements in each bin, as `numpy.histogram` does. Only the last bin includes its upper edge. It waits.
      #
      # @param count [Integer, Array<Numeric>, DeviceArray] how many equal bins, or their edges; `bins:` is the same
      # @param range [Range, Array(Numeric, Numeric), nil] what equal bins cover; by default, all the elements but NaN
      # @param weights [DeviceArray, Array, nil] what each element adds to its bin, instead of 1
      # @param density [Boolean] whether to scale the counts so that their integral is 1
      # @return [Array(DeviceArray, DeviceArray)] the counts, as int64 unless they are weighted or scaled, and the edges
      def histogram(count = 10, bins: count, range: nil, weights: nil, density: false)
        edges = bins.is_a?(Integer) ? even_edges(bins, range) : checked_edges(bins)
        values = cast(:float64)
        places = edges.searchsorted(values, side: :right) - values.eq(edges[-1..].squeeze)
        counts = places.bincount(weights, minlength: edges.size + 1)[1...edges.size]
        counts = counts.cast(:int64) unless weights
        [density ? counts / edges.diff / counts.sum : counts, edges]
      end

      # Counts how often each of 0, 1, 2, ... occurs. Waits for the greatest element.
      #
      # @param weights [DeviceArray, Array, nil] of this shape: what each element adds to its bin, instead of 1
      # @param minlength [Integer] the least number of bins
      # @return [DeviceArray] uint32 counts (uint64 for 2^32 elements or more), or sums of the weights as floats
      # @raise [ArgumentError] for a negative element
      def bincount(weights = nil, minlength: 0)
        weights &&= Arguments.array(weights, near: self)
        bins = Arrays.bincount(self, Arguments.count(minlength, "minlength"), weights)
        return bins.cast(weights.dtype == :float32 ? :float32 : :float64) if weights

        size < 2**32 ? bins.cast(:uint32) : bins
      end

      private

      def ranked(shares, whole, (axes, axis, keepdims), nan)
        shares = shares.to_a if shares.is_a?(DeviceArray) || HostData.sequence?(shares)
        fractions = (shares.is_a?(Array) ? shares : [shares]).map { |share| fraction(share, whole) }
        along = Arguments.axes(axes, axis, shape)
        result = interpolated(fractions, along, keepdims, nan).cast(statistic_dtype)
        return result if shares.is_a?(Array)

        result.ndim == 1 && !keepdims ? result.item : result[0, false]
      end

      def fraction(share, whole)
        fraction = Arguments.number(share, "a share").fdiv(whole)
        (0..1).cover?(fraction) ? fraction : raise(ArgumentError, "#{share} is not from 0 to #{whole}")
      end

      def interpolated(fractions, along, keepdims, nan)
        ones = [1] * reduced_shape(along, keepdims).size
        column = HostData.upload(fractions, near: self).reshape_view(fractions.size, *ones)
        between_ranks("quantile", along, keepdims, nan, column) do |low, high, rest|
          plain = low + ((high - low) * rest)
          plain.isfinite.where(plain, (low * (1 - rest)) + (high * rest))
        end
      end

      # Yields the sorted elements on either side of some fractions of the way along each row, and how far between them
      # that is. A sorted row has its numbers first, and then its NaNs.
      def between_ranks(name, along, keepdims, nan, fractions)
        length = reduced_size(along)
        raise ArgumentError, "there is no #{name} along the axes #{along} of the empty shape #{shape}" if length.zero?

        counts = Arrays.reduce(~isnan, :sum, along, keepdims)
        ranks = (counts - 1).clip(0, nil) * fractions
        low, high = at_ranks(rows_of(along).sort(axis: 1), counts.shape, [ranks.floor, ranks.ceil])
        result = low.eq(high).where(low, yield(low, high, ranks - ranks.floor))
        nan ? (counts < length).where(Float::NAN, result) : result
      end

      def at_ranks(rows, shape, rank_lists)
        starts = Arrays.positions(self, shape) * rows.shape.last
        rank_lists.map { |ranks| Arrays.take(rows, starts + ranks.cast(:int64)).cast(:float64) }
      end

      def even_edges(bins, range)
        raise ArgumentError, "a histogram needs at least one bin, not #{bins}" unless bins.positive?

        low, high = histogram_range(range)
        edges = (Arrays.positions(self, [bins + 1]) * ((high - low) / bins)) + low
        edges.tap { edges[-1] = high }
      end

      def histogram_range(range)
        ends = if range.is_a?(Range)
                 [range.begin, range.end]
               else
                 range || (empty? ? [0, 1] : cast(:float64).minmax)
               end
        low, high = [*ends].values_at(0, 1).map { |one| Arguments.number(one, "an end of the range").to_f }
        unless low <= high && (high - low).finite?
          raise ArgumentError, "bins cannot cover #{low} to #{high}; give a finite range:"
        end

        low == high ? [low - 0.5, high + 0.5] : [low, high]
      end

      def checked_edges(bins)
        edges = Arguments.array(bins, near: self).cast(:float64)
        return edges if edges.ndim == 1 && edges.size > 1 && (edges[1..] >= edges[...-1]).all?

        raise ArgumentError, "the edges of bins must be a rising list of at least two numbers"
      end
    end
  end
end
