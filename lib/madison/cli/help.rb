# frozen_string_literal: true

module Madison
  class CLI
    # The prose of `madison --help`.
    module Help
      INTRODUCTION = <<~TEXT
        Usage: madison COMMAND [options] FILE [OTHER]
               madison search [options] INDEX [QUERY...]

        Finds similar records within FILE, or between FILE and OTHER. A file holds lines of
        text, CSV, TSV or JSON Lines; "-", or no file, is standard input.

        Commands:
            top        the best matches of each record
            pairs      every pair of records that scores at least --min-score
            groups     the records that such pairs join together
            dedupe     FILE again, with only the first record of each group
            heatmap    every score, as a PNG picture
            index      an index of FILE, saved where -o says
            search     the records of a saved index that are most like each query
      TEXT

      CLOSING = <<~TEXT.freeze

        Examples:
            madison top titles.txt -k 3
            madison groups customers.csv --column name --id id --tokens trigrams
            madison dedupe customers.csv --column name --column city -o clean.csv
            madison top ours.csv theirs.csv --column title --other-column product -k 1
            cut -f 2 log.tsv | madison pairs --min-score 0.9 --format jsonl
            madison heatmap chapters.txt -o chapters.png
            madison index customers.csv --id id --field name:3 --field city -o customers.madison
            madison search customers.madison "acme plumbng" --where city=Leeds -k 3

        A record may be up to #{Native::MadisonRecords::MAX_BYTES >> 20} MiB. The exit status is 0 for success (even with no
        match), 1 for a problem with a file or the device, and 2 for one with the command line.
      TEXT
    end
  end
end
