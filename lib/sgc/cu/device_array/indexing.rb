# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # @!method [](*indices)
      #   Selects elements, as Numo does.
      #
      #   Each axis takes an Integer (negative from the end), a Range, a stepped range such as `(0..).step(2)`,
      #   `true` for all of it, an index array of any shape, or a mask. `false` stands for all the axes not named, and
      #   `:new` adds one of length 1. A single index counts through all the elements in row-major order.
      #   @return [DeviceArray, Integer, Float, Boolean] the element for Integers alone, which waits; a copy if
      #     there is an index array or a mask; and otherwise a view
      #   @raise [IndexError] for an index that is out of range

      # @!method []=(*indices, values)
      #   Overwrites the elements that {#[]} would select, as {#store} does. Of repeated indices, the last wins.
      #   @raise [IndexError] for an index that is out of range; nothing is written then

      # @overload where
      #   Waits for the count of the elements that are true, or not zero.
      #   @return [DeviceArray] their row-major positions
      # @overload where(if_true, if_false)
      #   @return [DeviceArray] as {DeviceArray.where}, with this array as the condition
      def where(*choices)
        return DeviceArray.where(self, *choices) if choices.size == 2
        raise ArgumentError, "where takes two choices or none, not #{choices.size}" unless choices.empty?

        Arrays.true_positions(self)
      end

      # Waits for the count of the elements that are true, or not zero.
      #
      # @return [Array<DeviceArray>] for each axis, their indices along it; {#at} takes these
      def nonzero
        rest = where
        return [rest] if ndim <= 1

        inner = shape.drop(1).reverse.map { |length| (rest % length).tap { rest /= length } }
        [rest, *inner.reverse]
      end

      private

      # The extension calls this for an index that it does not know. It gives an array, or the parts of a range.
      def index_of(value)
        case value
        when Enumerator::ArithmeticSequence then [value.begin, value.end, value.step, value.exclude_end?]
        when Numeric, Symbol, String, nil
          raise TypeError, "#{value.inspect} is not an index: use an Integer, a Range, true, an Array or a DeviceArray"
        else HostData.upload(value, near: self)
        end
      end
    end
  end
end
