# frozen_string_literal: true

module SGC
  module Numo
    class NArray
      # Each element is read when its turn comes, so the block sees its own changes.
      def each
        return to_enum(:each) { size } unless block_given?

        size.times { |position| yield self[position] }
        self
      end

      # Yields one Array, of an element and its index along each axis.
      def each_with_index
        return to_enum(:each_with_index) { size } unless block_given?

        each_index_list { |position, indices| yield [self[position], *indices] }
        self
      end

      def each_over_axis(axis = 0)
        return to_enum(:each_over_axis, axis) unless block_given?
        return tap { yield self } if ndim.zero? && axis.zero?

        axis = checked_axis(axis)
        shape[axis].times { |index| yield along(axis, index) }
        self
      end

      # @param format [String, nil] as for `Kernel#format`
      # @return [Array] the elements as Strings, nested as {#to_a} has them
      def format_to_a(format = nil) = self.format(format).to_a

      # @return [RObject] the same as an array
      def format(format = nil)
        texts = flatten.to_a.map { |element| format ? Kernel.format(format, element) : element_text(element) }
        RObject.cast(texts).reshape!(*shape)
      end

      private

      def each_index_list
        lengths = shape
        indices = [0] * [lengths.size, 1].max
        size.times do |position|
          yield position, indices
          axis = lengths.size - 1
          while axis >= 0 && (indices[axis] += 1) == lengths[axis]
            indices[axis] = 0
            axis -= 1
          end
        end
      end
    end
  end
end
