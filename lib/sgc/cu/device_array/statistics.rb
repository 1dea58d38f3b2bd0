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

      # The variance, which divides by n - `ddof`. It is typed as {#mean} is, but is real. `nan: true` skips NaN.
      #
      # @macro reduction
      # @param ddof [Numeric] 1 for a sample, as in Numo, and 0 for a whole population, as in NumPy
      # @return [Float, DeviceArray]
      def var(*axes, axis: nil, keepdims: false, nan: false, ddof: 1)
        statistic(axes, axis, keepdims) { |along| precise_variance(along, keepdims, nan, ddof) }
      end

      # The square root of {#var}.
      #
      # @macro reduction
      # @return [Float, DeviceArray]
      def stddev(*axes, axis: nil, keepdims: false, nan: false, ddof: 1)
        statistic(axes, axis, keepdims) { |along| precise_variance(along, keepdims, nan, ddof).sqrt }
      end

      # The square root of the mean of the squared sizes. It is typed as {#var} is.
      #
      # @macro reduction
      # @return [Float, DeviceArray]
      def rms(*axes, axis: nil, keepdims: false, nan: false)
        statistic(axes, axis, keepdims) { |along| widened.abs.square.mean_along(along, keepdims, nan).sqrt }
      end

      # The covariance of each pair of variables, as `numpy.cov` gives it.
      #
      # @param other [DeviceArray, Array, nil] more variables
      # @param rowvar [Boolean] whether each row is a variable, or each column
      # @return [DeviceArray, Numeric] a number for one variable, which waits
      def cov(other = nil, rowvar: true, ddof: 1)
        covariances = covariance_matrix(other, rowvar, Arguments.number(ddof, "ddof"))
        covariances.size == 1 ? covariances.item : covariances
      end

      # Pearson's correlation of each pair of variables, which are given as for {#cov}.
      #
      # @return [DeviceArray, Numeric]
      def corrcoef(other = nil, rowvar: true)
        covariances = covariance_matrix(other, rowvar, 0)
        deviations = covariances.diagonal.real.sqrt
        correlations = covariances / deviations.expand_dims(1) / deviations
        correlations = correlations.clip(-1, 1) unless correlations.complex?
        correlations.size == 1 ? correlations.item : correlations
      end

      protected

      def mean_along(along, keepdims, nan)
        return Arrays.mean(self, along, keepdims) unless nan && inexact?

        (Arrays.wide_sum(without_nan(nan, 0), along, keepdims) / sample_size(along, keepdims, nan)).cast(dtype)
      end

      def precise_variance(along, keepdims, nan, ddof)
        return parts_with_nan.sum { |part| part.precise_variance(along, keepdims, nan, ddof) } if complex?

        values = widened
        deviations = values - values.mean_along(along, true, nan)
        deviations = isnan.where(0, deviations) if nan && float?
        count = sample_size(along, keepdims, nan)
        sum = ->(terms) { Arrays.wide_sum(terms, along, keepdims) }
        (narrow? ? narrow_squares(deviations, count, sum) : sum[deviations.square]) / degrees_of_freedom(count, ddof)
      end

      private

      def statistic(axes, axis, keepdims)
        reducing(axes, axis, keepdims) { |along| DeviceArray.cast(yield(along), dtype: statistic_dtype) }
      end

      def statistic_dtype = float? ? dtype : PARTS.fetch(dtype, :float64)

      # An element is NaN in both if it is in either.
      def parts_with_nan = [real, imag].map { |part| isnan.where(Float::NAN, part) }

      def covariance_matrix(other, rowvar, ddof)
        groups = [self, *(other && [Arguments.array(other, near: self)])].map { |group| variables_in(group, rowvar) }
        variables = groups.one? ? groups.first : DeviceArray.concatenate(groups)
        deviations = variables - variables.mean(axis: 1, keepdims: true)
        products = deviations.dot((deviations.complex? ? deviations.conj : deviations).transpose)
        products / degrees_of_freedom(variables.shape.last, ddof)
      end

      def variables_in(group, rowvar)
        unless group.ndim.between?(1, 2)
          raise ArgumentError, "variables need one axis or two, not the shape #{group.shape}"
        end
        return group.widened.expand_dims(0) if group.ndim == 1

        rowvar ? group.widened : group.widened.transpose
      end

      def sample_size(along, keepdims, nan)
        nan && inexact? ? Arrays.reduce(~isnan, :sum, along, keepdims) : reduced_size(along)
      end

      # Floats of 32 bits or fewer are worked on as float32, since most cards are slow at float64. Only what comes once
      # for each result has 64 bits.
      def narrow? = float? && dtype != :float64

      # Squares that would leave the range of float32 are taken from a sum of scaled ones. The deviations are from a
      # rounded mean, and their own sum corrects for that.
      def narrow_squares(deviations, count, sum)
        plain, of_large, of_small = [1, 2.0**-80, 2.0**90].map { |scale| sum[(deviations * scale).square] / (scale**2) }
        squares = (plain < 2.0**-70).where(of_small, plain.isfinite.where(plain, of_large))
        (squares - (sum[deviations].square / count)).clip(0, nil)
      end

      def degrees_of_freedom(count, ddof)
        left = count - Arguments.number(ddof, "ddof")
        left.is_a?(Numeric) ? [left, 0].max : left.clip(0, nil)
      end
    end
  end
end
