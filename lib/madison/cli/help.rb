# frozen_string_literal: true

module Madison
  class CLI
    # The prose of `madison --help`.
    module Help
      INTRODUCTION = <<~TEXT
        Usage: madison COMMAND [options] FILE [OTHER]
               madison search [options] INDEX [QUERY...]

        Finds similar records within FILE, or between FILE and OTHER. A file holds lines of
        text, CSV, TSV, JSON or an .xlsx workbook, and may be packed with gzip. "-", or no
        file, is standard input.

        Commands:
            link       the records of FILE and OTHER that are the same thing
            top        the best matches of each record
            pairs      every pair of records that scores at least --min-score
            groups     the records that such pairs join together
            dedupe     FILE again, with only one record of each group
            heatmap    every score, as a PNG picture
            index      an index of FILE, saved where -o says
            search     the records of a saved index that are most like each query
      TEXT

      CLOSING = <<~TEXT.freeze

        Examples:
            madison link ours.xlsx theirs.csv --column title --other-column product -o links.xlsx
            madison top titles.txt -k 3
            madison groups customers.csv --column name --id id --tokens trigrams
            madison dedupe customers.csv --field name:3 --field city -t names -s auto -o clean.csv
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
