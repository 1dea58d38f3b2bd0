# frozen_string_literal: true

module Madison
  class CLI
    # `--min-score auto` for the commands in which a record may match several.
    module Threshold
      DEPTH = Native::MadisonLinker::DEPTH
      BANDS = 64
      BAND = 128..400
      PAIRS = 4_000_000_000

      module_function

      # The Ranges of `count` records to look at, when each is compared with `others`.
      def bands(count, others)
        size = (PAIRS / BANDS / [others, 1].max).clamp(BAND)
        count <= BANDS * size ? [0...count] : Array.new(BANDS) { count * _1 / BANDS }.map { _1...(_1 + size) }
      end

      # Each list has a record's best matches, as `[other, score]`.
      def of(lists) = Native::MadisonLinker.threshold_of(lists.map { _1.map(&:last) })

      def announcement(score)
        "chose --min-score #{format("%.2f", score)}#{", since no lower score stands out from chance" if score >= 1}"
      end
    end
  end
end
