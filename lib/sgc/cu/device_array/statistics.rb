# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # The mean, as accurate as in double precision: a float keeps its dtype, and any other gives float64.
      # `nan: true` skips NaN.
      #
      # @macro reduction
      # @return [Float, DeviceArray]
      def mean(*axes, axis: nil, keepdims: false, nan: false)
        reducing(axes, axis, keepdims) { |along| mean_along(along, keepdims, nan) }
      end

      # The sample variance, which divides by n - 1. It is typed as {#mean} is. `nan: true` skips NaN.
      #
      # @macro reduction
      # @return [Float, DeviceArray]
      def var(*axes, axis: nil, keepdims: false, nan: false)
        statistic(axes, axis, keepdims) { |along| precise_variance(along, keepdims, nan) }
      end

      # The square root of {#var}.
      #
      # @macro reduction
      # @return [Float, DeviceArray]
      def stddev(*axes, axis: nil, keepdims: false, nan: false)
        statistic(axes, axis, keepdims) { |along| precise_variance(along, keepdims, nan).sqrt }
      end

      # The middle element, or the mean of the middle two, typed as {#mean} is. NaN is treated as by {#min}.
      #
      # @macro reduction
      # @return [Float, DeviceArray]
      # @raise [ArgumentError] if a reduced axis is empty
      def median(*axes, axis: nil, keepdims: false, nan: false)
        statistic(axes, axis, keepdims) do |along|
          length = reduced_size(along)
          raise ArgumentError, "there is no median along the axes #{along} of the empty shape #{shape}" if length.zero?

          counts = Arrays.reduce(~isnan, :sum, along, keepdims)
          rows = transpose((0...ndim).to_a - along + along).reshape(counts.size, length).sort(axis: 1)
          middle = middle(rows, counts)
          nan ? (counts < length).where(Float::NAN, middle) : middle
        end
      end

      # Counts how often each of 0, 1, 2, ... occurs. Waits for the greatest element.
      #
      # @param weights [DeviceArray, Array, nil] of this shape: what each element adds to its bin, instead of 1
      # @param minlength [Integer] the least number of bins
      # @return [DeviceArray] uint32 counts (uint64 for 2^32 elements or more), or sums of the weights as floats
      # @raise [ArgumentError] for a negative element
      def bincount(weights = nil, minlength: 0)
        weights &&= Arguments.array(weights, near: self)
        raise TypeError, "minlength must be an Integer, not #{minlength.inspect}" unless minlength.is_a?(Integer)
        raise ArgumentError, "minlength is #{minlength}, and must not be negative" if minlength.negative?

        bins = Arrays.bincount(self, minlength, weights)
        return bins.cast(weights.dtype == :float32 ? :float32 : :float64) if weights

        size < 2**32 ? bins.cast(:uint32) : bins
      end

      protected

      def mean_along(along, keepdims, nan)
        return Arrays.mean(self, along, keepdims) unless nan && float?

        (Arrays.wide_sum(without_nan(nan, 0), along, keepdims) / sample_size(along, keepdims, nan)).cast(dtype)
      end

      private

      def statistic(axes, axis, keepdims)
        reducing(axes, axis, keepdims) { |along| DeviceArray.cast(yield(along), dtype: float? ? dtype : :float64) }
      end

      def reduced_size(along) = shape.values_at(*along).reduce(1, :*)

      def sample_size(along, keepdims, nan)
        nan && float? ? Arrays.reduce(~isnan, :sum, along, keepdims) : reduced_size(along)
      end

      # Floats of 32 bits or fewer are worked on as float32, since most cards are slow at float64. Only what comes once
      # for each result has 64 bits.
      def narrow? = float? && dtype != :float64

      def precise_variance(along, keepdims, nan)
        values = narrow? ? DeviceArray.cast(self, dtype: :float32) : self
        deviations = values - values.mean_along(along, true, nan)
        deviations = isnan.where(0, deviations) if nan && float?
        count = sample_size(along, keepdims, nan)
        sum = ->(terms) { Arrays.wide_sum(terms, along, keepdims) }
        (narrow? ? narrow_squares(deviations, count, sum) : sum[deviations.square]) / degrees_of_freedom(count)
      end

      # Squares that would leave the range of float32 are taken from a sum of scaled ones. The deviations are from a
      # rounded mean, and their own sum corrects for that.
      def narrow_squares(deviations, count, sum)
        plain, of_large, of_small = [1, 2.0**-80, 2.0**90].map { |scale| sum[(deviations * scale).square] / (scale**2) }
        squares = (plain < 2.0**-70).where(of_small, plain.isfinite.where(plain, of_large))
        (squares - (sum[deviations].square / count)).clip(0, nil)
      end

      def degrees_of_freedom(count) = count.is_a?(Integer) ? [count - 1, 0].max : (count - 1).clip(0, nil)

      # Each sorted row has its `counts` numbers first, and then its NaNs.
      def middle(rows, counts)
        starts = Arrays.positions(self, counts.shape) * rows.shape.last
        low, high = [(counts - 1).clip(0, nil), counts].map { |n| Arrays.take(rows, starts + (n / 2)).cast(:float64) }
        low.eq(high).where(low, (low / 2) + (high / 2))
      end
    end
  end
end
