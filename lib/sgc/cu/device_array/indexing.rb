# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # Selects elements, as Numo does.
      #
      # Each axis takes an Integer (negative from the end), a Range, a stepped range such as `(0..).step(2)`,
      # `true` for all of it, an index array, or a mask. `false` stands for all the axes not named, and `:new`
      # adds one of length 1. A single index counts through all the elements in row-major order.
      #
      # @return [DeviceArray, Integer, Float, Boolean] the element for Integers alone, which waits; a copy if
      #   there is an index array or a mask; and otherwise a view
      # @raise [IndexError] for an index that is out of range
      def [](*indices)
        selection = Selection.new(self, indices)
        return Arrays.take(selection.view, selection.positions) if selection.scattered?

        selection.element? ? selection.view.item : inherit(selection.view)
      end

      # Overwrites the elements that {#[]} would select, as {#store} does. Of repeated indices, the last wins.
      #
      # @raise [IndexError] for an index that is out of range; nothing is written then
      def []=(*indices, values)
        values = assignable(values)
        if indices.size == 1 && mask?(indices.first) && HostData.scalar?(values)
          store(indices.first.where(Arrays.empty(self, [], dtype, false).store(values), self))
        elsif (selection = Selection.new(self, indices)).scattered?
          Arrays.put(selection.view, selection.positions(writing: true), values)
        else
          Arrays.store(selection.view, values)
        end
      end

      # @overload where
      #   Waits for the count of the elements that are true, or not zero.
      #   @return [DeviceArray] their row-major positions
      # @overload where(if_true, if_false)
      #   @return [DeviceArray] as {DeviceArray.where}, with this array as the condition
      def where(*choices)
        return DeviceArray.where(self, *choices) if choices.size == 2
        raise ArgumentError, "where takes two choices or none, not #{choices.size}" unless choices.empty?

        mask = cast(:bool)
        ranks = mask.cumsum
        found = Arrays.empty(self, [empty? ? 0 : ranks[-1]], ranks.dtype, false)
        Arrays.put(found, mask.where(ranks - 1, -1), Arrays.positions(self, shape)) unless found.empty?
        found
      end

      private

      def mask?(index) = index.is_a?(DeviceArray) && index.dtype == :bool && index.shape == shape
    end
  end
end
