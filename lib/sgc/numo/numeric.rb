# frozen_string_literal: true

module SGC
  module Numo
    # What the arrays of every kind of number have.
    module Numbers
      include Native::RoamingEquality
      include Native::RoamingArithmetic

      def pow(other) = self**other
      def -@ = transformed(&:-@)
      def +@ = self
      def abs = transformed(&:abs)
      def square = transformed(&:square)
      def sign = transformed(&:sign)
      def floor = transformed(&:floor)
      def ceil = transformed(&:ceil)
      def round = transformed(&:round)
      def trunc = transformed(&:trunc)
      def rint = transformed(&:rint)
      def reciprocal = transformed(&:reciprocal)
      def conj = view
      def conjugate = conj
      def im = view

      # @return [Bit] where two numbers differ by no more than their rounding errors
      def nearly_eq(other)
        type = common_type(other)
        return eq(other) unless type.const_defined?(:EPSILON)

        combined(other) { |left, right| (left - right).abs <= (left.abs + right.abs) * (2 * type::EPSILON) }
      end

      def close_to(other) = nearly_eq(other)

      # @param coefficients [Array] of the powers of the elements, from the 0th up
      def poly(*coefficients)
        highest, *others = coefficients.reverse
        others.reduce(new_zeros + (highest || self)) { |sum, coefficient| (sum * view) + coefficient }
      end

      def seq(start = 0, step = 1)
        positions = Roam.positions(shape)
        unless is_a?(Integers) && [start, step].all? { _1.is_a?(Integer) && _1.bit_length < 64 }
          positions = positions.cast(:float64)
        end
        store(wrap((positions * step) + start))
      end

      def indgen(...) = seq(...)

      # Sets a diagonal of the last two axes to `element`, and the rest to 0.
      def eye(element = 1, offset = 0)
        diagonal(offset).tap { fill(0) }.store(element)
        self
      end

      def map(&)
        return to_enum(:map) { size } unless block_given?

        mapped(flatten.to_a.map(&))
      end

      def map_with_index
        return to_enum(:map_with_index) { size } unless block_given?

        results = []
        each_index_list { |position, indices| results << yield([self[position], *indices]) }
        mapped(results)
      end

      def sum(*axes, axis: nil, keepdims: false, nan: false) = folded(:sum, axes, axis, keepdims, nan)
      def prod(*axes, axis: nil, keepdims: false, nan: false) = reduced(:prod, axes, axis, keepdims, nan)

      def cumsum(*axes, axis: nil, nan: false)
        finished(across(reduced_axes(axes, axis)) { |array, along| array.cumsum(along, nan:) })
      end

      def cumprod(*axes, axis: nil, nan: false)
        finished(across(reduced_axes(axes, axis)) { |array, along| array.cumprod(along, nan:) })
      end

      # The sum of the products, in the class that the two arrays share.
      def mulsum(other, *axes, axis: nil, keepdims: false, nan: false)
        products = view * (other.is_a?(NArray) ? other.view : other)
        sum = products.sum(*axes, axis:, keepdims:, nan:)
        return products.class.cast(sum) if sum.is_a?(NArray)

        products.is_a?(Integers) ? Casting.low_bits(products.class, sum) : sum
      end

      private

      def mapped(elements) = finished(type.send(:from_elements, elements, shape))
    end

    # The statistics of numbers and of bits. Those of integers are DFloat.
    module Statistics
      def mean(*axes, axis: nil, keepdims: false, nan: false)
        along = reduced_axes(axes, axis)
        return reduced(:mean, axes, axis, keepdims, nan) if nan

        mean = Arrays.mean(engine, along, keepdims)
        mean.ndim.zero? ? mean.item : Roam.adopt(mean)
      end

      def var(*axes, axis: nil, keepdims: false, nan: false) = reduced(:var, axes, axis, keepdims, nan)
      def stddev(*axes, axis: nil, keepdims: false, nan: false) = reduced(:stddev, axes, axis, keepdims, nan)
      def rms(*axes, axis: nil, keepdims: false, nan: false) = reduced(:rms, axes, axis, keepdims, nan)
    end
    private_constant :Numbers, :Statistics
  end
end
