# frozen_string_literal: true

module SGC
  module Numo
    # Reads nested Arrays, which may be ragged, and may hold ranges and arrays.
    # @api private
    module Nesting
      DEEPEST = 16

      module_function

      def sequence?(item) = item.is_a?(Range) || item.is_a?(Enumerator)

      # The elements in row-major order, and the shape. Short rows are filled up with `padding`.
      def flatten(data, padding = 0)
        shape = first_lengths(data)
        elements = shape.drop(1).reduce(data) do |rows, length|
          rows.flatten(1) if rows&.all? { |row| row.is_a?(Array) && row.size == length }
        end
        return [elements, shape] if elements&.all?(Numeric)

        data = expanded(data, 1)
        shape = longest_lengths(data)
        [padded(data, shape, padding), shape]
      end

      def first_lengths(data)
        lengths = []
        while data.is_a?(Array) && lengths.size <= DEEPEST
          lengths << data.size
          data = data.first
        end
        lengths
      end

      # With nothing in it but Arrays and elements.
      def expanded(items, depth)
        raise NArray::DimensionError, "an array has at most #{DEEPEST} dimensions" if depth > DEEPEST

        items.flat_map do |item|
          case item
          when Array then [expanded(item, depth + 1)]
          when NArray, CU::DeviceArray then item.ndim.zero? ? item.to_a : [item.to_a]
          else sequence?(item) ? steps(item) : [item]
          end
        end
      end

      def steps(sequence)
        sequence = sequence.step(1) if sequence.is_a?(Range) && [sequence.begin, sequence.end].any?(Float)
        raise RangeError, "#{sequence.inspect} is too long for an array; use seq" if (sequence.size || 0) >= 2**31

        sequence.to_a
      end

      def longest_lengths(data)
        lengths = []
        rows = [data]
        until rows.empty?
          lengths << rows.map(&:size).max
          rows = rows.flat_map { |row| row.grep(Array) }
        end
        lengths
      end

      # An element where a row should be is the first of that row.
      def padded(item, shape, padding)
        return [item] if shape.empty?

        row = item.is_a?(Array) ? item : [item]
        elements = shape.size == 1 ? row : row.flat_map { |inner| padded(inner, shape.drop(1), padding) }
        count = shape.reduce(:*)
        elements.first(count) + Array.new([count - elements.size, 0].max, padding)
      end
    end
    private_constant :Nesting
  end
end
