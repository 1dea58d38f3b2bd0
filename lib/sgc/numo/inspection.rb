# frozen_string_literal: true

module SGC
  module Numo
    class NArray
      # The limits of {NArray#inspect}, each nil for none.
      @limits = { rows: 20, cols: 80 }

      class << self
        def inspect_rows = limits[:rows]
        def inspect_cols = limits[:cols]

        def inspect_rows=(count)
          limits[:rows] = count&.to_int&.nonzero?
        end

        def inspect_cols=(count)
          limits[:cols] = count&.to_int&.nonzero?
        end

        protected

        def limits = equal?(NArray) ? @limits : NArray.limits
      end

      def inspect
        name = self.class.name.to_s
        name = name.delete_prefix("SGC::") if defined?(::Numo) && ::Numo.equal?(Numo)
        "#{name}#{"(view)" if view?}#shape=[#{shape.join(",")}]\n#{elements_text}"
      rescue CU::CUStandardError => e
        "#{name}#shape=[#{shape.join(",")}] (not readable: #{e.message})"
      end

      private

      def view? = Roam.view?(self)

      def element_text(element)
        case element
        when Float then Kernel.format("%g", element).downcase
        when Complex then Kernel.format("%<real>g%<imaginary>+gi", real: element.real, imaginary: element.imag).downcase
        else element.to_s
        end
      end

      def elements_text
        return "[]" if empty?
        return inspected(self[0]) if ndim.zero?

        *outer, length = shape
        count = outer.reduce(1, :*)
        lines = Array.new([count, NArray.inspect_rows || count].min) { |row| row_text(row, outer, length) }
        [*lines, *(" ..." if lines.size < count)].join(", \n")
      end

      def inspected(element) = element_text(element)

      def row_text(row, outer, length)
        opened, closed = [row, row + 1].map { |edge| 1 + (1..outer.size).count { (edge % outer.last(_1).reduce(:*)).zero? } }
        room = (NArray.inspect_cols || Float::INFINITY) - 3 - (2 * ndim)
        texts = []
        length.times do |column|
          text = inspected(self[(row * length) + column])
          texts << ((room -= text.size + 2).negative? ? "..." : text)
          break if room.negative?
        end
        "#{"[" * opened}#{texts.join(", ")}#{"]" * closed}".prepend(" " * (ndim - opened))
      end
    end
  end
end
