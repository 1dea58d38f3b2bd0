# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # Elements as text, abridged as Numo does.
      # @api private
      module Inspection
        ROWS = 20
        WIDTH = 80

        module_function

        # Only the corner that can be shown is read, or computed.
        def elements(array)
          shape = array.shape
          return element(array.item) if shape.empty?

          *outer, length = shape
          count = outer.reduce(1, :*)
          rows = first_rows(array, outer, [length, WIDTH / 3].min)
          lines = rows.each_with_index.map { |row, number| line(row, length, number, outer) }
          [*lines, *(" ..." if count > ROWS)].join(",\n")
        end

        def first_rows(array, outer, columns)
          limits = outer.each_index.map { |axis| [outer[axis], ROWS.fdiv(outer.drop(axis + 1).reduce(1, :*)).ceil].min }
          corner = array[*limits.map { 0..._1 }, 0...columns, false].reshape(nil, columns)
          corner[0...[corner.shape.first, ROWS].min, true].to_a
        end

        def line(row, length, number, outer)
          opened, closed = [number, number + 1].map { |position| 1 + ends_at(position, outer) }
          start = "#{" " * (outer.size + 1 - opened)}#{"[" * opened}"
          start + fitted(row.map { element(_1) }, length, WIDTH - start.size - closed - 1) + ("]" * closed)
        end

        # How many of the outer axes come to an end just before a row.
        def ends_at(position, outer) = (1..outer.size).count { |axes| (position % outer.last(axes).reduce(:*)).zero? }

        def fitted(texts, length, room)
          return texts.join(", ") if texts.size == length && texts.join(", ").size <= room

          texts.pop while texts.size > 1 && [*texts, "..."].join(", ").size > room
          [*texts, *("..." if texts.size < length)].join(", ")
        end

        def element(value)
          case value
          when Float then format("%g", value).downcase
          when Complex then "#{element(value.real)}#{format("%+g", value.imag).downcase}i"
          else value.to_s
          end
        end
      end
      private_constant :Inspection

      # @return [String] the dtype and shape; it never waits
      def to_s
        notes = { "strided" => !contiguous?, "managed" => managed?, "freed" => freed? }.select { |_, on| on }.keys
        "#<#{[self.class, dtype, shape.inspect, *notes].join(" ")}>"
      end

      # Waits for the first elements, up to 20 lines of 80 characters. It never raises, but says why it
      # cannot read them.
      #
      # @return [String] {#to_s}, and the elements below that
      def inspect
        return to_s if freed?
        return "#{self}\n[]" if empty?
        return "#{self} (not read while a graph is being recorded)" if Arrays.capturing?

        "#{self}\n#{Inspection.elements(self)}"
      rescue StandardError, NoMemoryError => e
        "#{self} (not readable: #{e.message})"
      end
    end
  end
end
