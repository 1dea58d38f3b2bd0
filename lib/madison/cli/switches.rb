# frozen_string_literal: true

require "optparse"

module Madison
  class CLI
    # The commands, and the options that each takes.
    module Switches
      COMMANDS = %w[link top pairs groups dedupe heatmap index search].freeze
      COMPARING = (COMMANDS - %w[index search]).freeze
      REPORTING = (COMMANDS - %w[heatmap index]).freeze

      # The options that only some commands take.
      ONLY_FOR = {
        COMPARING => %i[engine memory same other_columns other_id other_fields other_same other_sheet other_encoding],
        REPORTING => %i[min_score format bom no_apostrophe],
        COMPARING - %w[link] => %i[metric], COMMANDS - %w[search] => %i[fields],
        COMPARING - %w[heatmap] => %i[all_columns], %w[link] => %i[many unmatched truth histogram explain],
        %w[groups dedupe] => %i[no_chains], %w[dedupe] => %i[keep removed], %w[top search] => %i[top],
        %w[heatmap] => %i[title], %w[search] => %i[where queries]
      }.freeze

      REPEATED = %i[columns other_columns fields other_fields same other_same where].freeze
      PATHS = %i[output queries truth removed].freeze
      SCORE = /\A(?:auto|[-+]?(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][-+]?\d+)?)\z/

      # OptionParser takes the start of a switch for the whole. These were once the start of only one.
      SHORTENED = { "--f" => "--format", "--q" => "--quiet", "--qu" => "--quiet", "--h" => "--help" }.freeze

      # Each option's switches, the values it accepts, and its help.
      SECTIONS = {
        "Input" => {
          columns: ["-c", "--column NAME", "The column or JSON field to compare, by name or",
                    "number; repeat it to join several into one text"],
          fields: ["--field NAME[:WEIGHT]", "A column to score on its own; repeat it"],
          same: ["--same NAME", "Compare only records that agree in this column"],
          id: ["--id NAME", "The column that identifies a record (default:", "records are numbered from 1)"],
          input_format: ["--input-format FORMAT", %i[lines csv tsv jsonl],
                         "lines, csv, tsv or json (default: by extension)"],
          sheet: ["--sheet NAME", "The sheet of a workbook (default: the first)"],
          encoding: ["--encoding NAME", "For text not in UTF-8, UTF-16 or Windows-1252"],
          delimiter: ["--delimiter CHARACTER", /\A(?:tab|\\t|[\t -!#-~])\z/, "Default: found among , ; | and tab"],
          no_header: ["--no-header", "The first row of a table is a record"],
          no_quotes: ["--no-quotes", "Quotation marks in a table are ordinary text"],
          escaped_quotes: ["--escaped-quotes", "A quoted cell writes \\\" for a quotation mark"],
          multiline: ["--multiline", "A quoted cell may hold lines that look like rows"]
        },
        "The same for OTHER, where it differs" => {
          other_columns: ["--other-column NAME"], other_fields: ["--other-field NAME"],
          other_same: ["--other-same NAME"], other_id: ["--other-id NAME"], other_sheet: ["--other-sheet NAME"],
          other_encoding: ["--other-encoding NAME"]
        },
        "Matching" => {
          tokens: ["-t", "--tokens KIND", %i[words trigrams names], "words, trigrams for typos, or names, which also",
                   "ignores accents and punctuation (default: words;", "for index, names; for link, names and words)"],
          top: ["-k", "--top COUNT", OptionParser::DecimalInteger, "Matches for each record (default: 10)"],
          min_score: ["-s", "--min-score SCORE", SCORE, "The least score that counts, or auto (default: 0.8;",
                      "for link, auto; for top and search, any above 0)"],
          metric: ["--metric NAME", %i[cosine dot sqrt_dot], "cosine (default), dot or sqrt_dot"],
          engine: ["--engine NAME", %i[cuda native], "cuda or native (default: the quicker)"],
          memory: ["--memory MIB", OptionParser::DecimalInteger, "The working memory to stay within"]
        },
        "Linking" => {
          many: ["--many", "Allow a record several partners"],
          unmatched: ["--unmatched", "Also list the records that have no partner"],
          explain: ["--explain", "Show the words behind each score"],
          histogram: ["--histogram", "Draw the scores, with pairs near the threshold"],
          truth: ["--truth FILE", "Measure the links against these pairs of ids"]
        },
        "Groups" => {
          no_chains: ["--no-chains", "Every two records of a group must match"],
          keep: ["--keep WHICH", %i[first last complete most-complete], "first (default), last or complete: the record",
                 "that dedupe keeps of each group"],
          removed: ["--removed FILE", "Write what dedupe removed, and why"]
        },
        "Indexes" => {
          queries: ["--queries FILE", "Search for each record of FILE"],
          where: ["--where FIELD=VALUE", "Only records with this value; repeat it. Index",
                  "such a --field with the weight 0"]
        },
        "Output" => {
          output: ["-o", "--output FILE", "Write to FILE, wholly or not at all, in the format", "of its extension"],
          format: ["-f", "--format FORMAT", %i[table csv tsv jsonl xlsx],
                   "table, csv, tsv, jsonl or xlsx (default: by the",
                   "extension of -o; table on a terminal; else csv)"],
          all_columns: ["--all-columns", "Add every column of the input; groups then writes",
                        "FILE with a group column"],
          no_apostrophe: ["--no-apostrophe", "In CSV, leave text that looks like a formula as it is"],
          bom: ["--bom", "Start with the mark by which Excel knows UTF-8"],
          title: ["--title TEXT", "The heat map's title"],
          quiet: ["-q", "--quiet", "Show no progress and no notes"],
          help: ["-h", "--help", "Show this help"],
          version: ["--version", "Show the version"]
        }
      }.freeze

      # An option as the user writes it.
      def self.flag(name)
        name == :top ? "-k" : SECTIONS.values.reduce(:merge).fetch(name).grep(/\A--/).first.split.first
      end
    end
  end
end
