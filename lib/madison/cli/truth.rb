# frozen_string_literal: true

require "set"
require "madison/cli/input"

module Madison
  class CLI
    # The pairs that `--truth` says are the same thing, and how links measure up to them.
    class Truth
      def initialize(path, left, right, output)
        @ids = [left, right].map { |input| input.records.ids.map { _1.to_s.unicode_normalize } }
        found, lost = read(path)
        @pairs = found.to_set
        return if lost.empty?

        complaint = "#{Input.name_of(path)}: #{lost.size} of #{lost.size + found.size} pairs, such as " \
                    "#{lost.first.join(" and ")}, name a record that is absent"
        raise Error, "#{complaint}; it needs the --id of #{left.name}, then of #{right.name}" if found.empty?

        output.note("#{complaint}, and are left out")
      end

      def report(links, rejected)
        all = (links + rejected).sort_by { -_1.last }
        best = best_count(all)
        ["", "at --min-score #{links.min_score}: #{measures(links)}",
         *("the best is --min-score #{all[best - 1].last.floor(4)}: #{measures(all.first(best))}" if best)]
      end

      private

      # The pairs whose records are there, and the others. The first two columns have an id of each input, and a first
      # row with neither is a header.
      def read(path)
        records = Input.read(path, format: "csv", fields: [["1"], ["2"]], no_header: true)
        pairs = records.texts(0).zip(records.texts(1))
        ours, theirs = @ids.map(&:to_set)
        pairs.shift unless pairs.empty? || ours.include?(pairs[0][0]) || theirs.include?(pairs[0][1])
        pairs.partition { |i, j| ours.include?(i) && theirs.include?(j) }
      end

      def named(link) = [@ids.first[link[0]], @ids.last[link[1]]]

      def measures(links)
        made = links.to_set { named(_1) }
        right = (made & @pairs).size
        shares = { "precision" => made.size, "recall" => @pairs.size, "F1" => (made.size + @pairs.size) / 2.0 }
        figures = shares.map do |name, whole|
          "#{name} #{whole.zero? ? "none" : format("%.1f%%", 100.0 * right / whole)}"
        end
        "#{figures.join(", ")} (#{right} right of #{made.size} links, and #{@pairs.size} true pairs)"
      end

      # How many of the ranked links give the highest F1. A threshold of four decimals cannot part closer scores.
      def best_count(ranked)
        right = count = 0
        missing = @pairs.dup
        steps = ranked.chunk { _1.last.floor(4) }.map do |_, links|
          right += links.count { missing.delete?(named(_1)) }
          [count += links.size, right.fdiv(count + @pairs.size)]
        end
        steps.max_by(&:last)&.first
      end
    end
  end
end
