# frozen_string_literal: true

module Madison
  class CLI
    # The columns of each report. A column is a name, what it holds, and the file that this comes from or its width on
    # a terminal. A line of a report is the places of its two records, and then a value for each "value" or "prose".
    module Layouts
      LEFT = 0
      RIGHT = 1
      EITHER = 2

      RECORD = [["id", "id", LEFT], ["text", "text", LEFT]].freeze
      SCORE = ["score", "value", 6].freeze
      MATCHES = [*RECORD, ["match_id", "id", RIGHT], ["match_text", "text", RIGHT], SCORE].freeze
      TOKENS = ["tokens", "prose", 70].freeze
      BOTH_WHOLE = [["left_", "whole", LEFT], ["right_", "whole", RIGHT]].freeze
      WHOLE = ["", "whole", LEFT].freeze
      REMOVED = [*RECORD, ["kept_id", "id", RIGHT], ["kept_text", "text", RIGHT], SCORE, ["reason", "prose", 70]].freeze

      def self.matches(options) = [*MATCHES, *([TOKENS] if options[:explain]), *(BOTH_WHOLE if options[:all_columns])]

      def self.groups(name, count) = [name, "value", count.digits.size]

      def self.members(count, files)
        [groups("group", count), *([["file", "value", 1]] if files > 1), ["id", "id", EITHER], ["text", "text", EITHER]]
      end
    end
  end
end
