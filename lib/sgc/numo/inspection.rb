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
        opened, closed = [row, row + 1].map { |edge| 1 + axes_ending_at(edge, outer) }
        "#{" " * (ndim - opened)}#{"[" * opened}#{texts_that_fit(row * length, length).join(", ")}#{"]" * closed}"
      end

      def axes_ending_at(row, outer) = (1..outer.size).count { |axes| (row % outer.last(axes).reduce(:*)).zero? }

      def texts_that_fit(first, length)
        room = (NArray.inspect_cols || Float::INFINITY) - 3 - (2 * ndim)
        (first...(first + length)).each_with_object([]) do |position, texts|
          text = inspected(self[position])
          return texts << "..." if (room -= text.size + 2).negative?

          texts << text
        end
      end
    end
  end
end
