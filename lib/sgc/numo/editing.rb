# frozen_string_literal: true

module SGC
  module Numo
    class NArray
      # @param indices [Integer, Range, Array, NArray] what to leave out
      # @return [NArray] a copy
      def delete(indices, axis_given = nil, axis: axis_given)
        return flatten.delete(indices, 0) if axis.nil?

        axis = checked_axis(axis)
        kept = Bit.ones(shape[axis])
        kept[indices] = 0
        along(axis, kept.where).dup
      end

      # @param indices [Integer, Range, Array, NArray] the positions before which the values go
      # @return [NArray] a copy
      def insert(indices, values, axis: nil)
        return flatten.insert(indices, type.cast(values).flatten, axis: 0) if axis.nil?

        axis = checked_axis(axis)
        values = with_own_rank(type.cast(values))
        # At one position, the first axis of the values runs along the axis.
        values = values.transpose(*1..axis, 0, *(axis + 1)...ndim) if indices.is_a?(Integer)
        inserted(axis, insertion_places(indices, shape[axis], values.shape[axis]), values)
      end

      # @return [NArray] the differences of neighbours, taken so many times
      def diff(times = 1, axis: -1)
        axis = checked_axis(axis)
        unless times.between?(0, shape[axis] - 1)
          raise ShapeError, "cannot take #{times} differences of #{shape[axis]} elements"
        end

        times.times.reduce(dup) { |terms, _| terms[*[true] * axis, 1.., false] - terms[*[true] * axis, 0...-1, false] }
      end

      private

      def with_own_rank(array) = array.ndim < ndim ? array[*[:new] * (ndim - array.ndim), false] : array

      # Where each new slice will be in the result.
      def insertion_places(indices, length, given)
        positions = Int64.asarray(indices).to_a.map do |index|
          raise IndexError, "index #{index} out of range (#{length})" unless index.between?(-length, length)

          index.negative? ? index + length : index
        end
        positions *= given if positions.size == 1
        order = positions.each_index.sort_by { |number| [positions[number], number] }
        order.each_with_index { |number, earlier| positions[number] += earlier }
        positions
      end

      def inserted(axis, places, values)
        result = type.new(shape.fill(shape[axis] + places.size, axis, 1))
        is_old = Bit.ones(result.shape[axis])
        is_old[places] = 0
        result[*[true] * axis, is_old.where, false] = self
        result[*[true] * axis, places, false] = values
        result
      end
    end
  end
end
