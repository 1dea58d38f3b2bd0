# frozen_string_literal: true

require "madison/cli/layouts"

module Madison
  class CLI
    # The scores of the links, and of those that a lower threshold would add, drawn for a terminal.
    class Histogram
      BAR = 50
      SAMPLES = 5

      def initialize(links, rejected, records, width)
        @threshold = links.min_score
        @sides = [links, rejected].map { |side| side.sort_by { |i, j, score| [-score, i, j] } }
        @records = records
        @width = width
      end

      def lines
        above, below = @sides
        ["", *bars, *samples("The weakest links:", above.last(SAMPLES)),
         *samples("The best pairs that were not linked:", below.first(SAMPLES))]
      end

      private

      def bars
        edges = [*(2..20).map { _1 / 20.0 }, @threshold].uniq.sort.reverse
        above = counts(@sides.first, @threshold < 1 ? edges.select { _1 >= @threshold } : [1.0, 1.0])
        below = counts(@sides.last, edges.select { _1 <= @threshold })
        most = [1, *above.values, *below.values].max
        [*draw(above, "#", most), "#{"-" * 16} threshold #{@threshold}", *draw(below, ".", most)]
      end

      # By each bar's two edges. A score that rounding has left just outside goes to the nearest.
      def counts(links, edges)
        bars = edges.each_cons(2).to_a
        found = links.map { |*, score| bars.find { |_, low| score >= low } || bars.last }.tally
        bars.to_h { [_1, found.fetch(_1, 0)] }
      end

      def draw(counts, mark, most)
        counts.map do |(high, low), count|
          bar = mark * (BAR * count).fdiv(most).ceil
          format("%<low>.2f-%<high>.2f %<count>6d %<bar>s", low:, high:, count:, bar:).rstrip
        end
      end

      def samples(title, links)
        return [] if links.empty?

        table = Native::MadisonReport.build(*@records, columns: Layouts::MATCHES, format: "table", width: @width)
        ["", title, table.heading + table.lines(links)]
      end
    end
  end
end
