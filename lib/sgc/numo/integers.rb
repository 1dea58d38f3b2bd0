# frozen_string_literal: true

module SGC
  module Numo
    # What the arrays of integers have.
    module Integers
      include Native::RoamingLogic

      def ~ = transformed(&:~)
      def <<(other) = operate(:<<, other)
      def >>(other) = operate(:>>, other)
      def reciprocal = transformed { |array| divisor(array).new_ones.quotient(array) }

      # Whole numbers from `low` up to, but not including, `high`. One argument is `high`.
      def rand(first, second = nil)
        low, high = second ? [first.to_int, second.to_int] : [0, first.to_int]
        raise ArgumentError, "high, #{high}, must be larger than low, #{low}" unless low < high

        store(wrap(Draws.next(shape, type::DTYPE, false, low, high - 1)))
      end

      # The mean of the middle two is rounded toward zero.
      def median(*axes, axis: nil, keepdims: false, nan: false)
        middle = super
        middle.is_a?(NArray) ? type.cast(middle) : middle.to_i
      end

      # Counts how often each of 0, 1, 2, ... occurs along the last axis.
      #
      # @param weights [Array, NArray, nil] what each element adds to its bin, instead of 1
      def bincount(weights = nil, minlength: 0)
        weights &&= weights.is_a?(SFloat) ? weights : DFloat.cast(weights)
        raise NArray::ShapeError, "weights of shape #{weights.shape} for #{shape}" if weights && weights.shape != shape
        return binned_rows(weights, minlength) if ndim > 1

        own, others = Roam.operands(minlength, [self, weights].compact)
        wrap(own.bincount(others, minlength:))
      end

      private

      # Each row has a run of bins to itself.
      def binned_rows(weights, minlength)
        raise ArgumentError, "an element is #{min}, and must not be negative" if min.negative?

        bins = [max + 1, minlength].max
        starts = Int64.new(*shape[...-1], 1).seq(0, bins)
        (starts + self).flatten.bincount(weights&.flatten, minlength: starts.size * bins).reshape!(*shape[...-1], bins)
      end
    end
    private_constant :Integers
  end
end
