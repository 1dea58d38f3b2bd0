# frozen_string_literal: true

module Madison
  class CLI
    # What a file's name says of its format.
    module Formats
      KNOWN = { ".csv" => :csv, ".tsv" => :tsv, ".tab" => :tsv, ".jsonl" => :jsonl, ".ndjson" => :jsonl,
                ".json" => :json, ".xlsx" => :xlsx }.freeze

      # Other programs would take a file of ours with one of these for something that it is not.
      FOREIGN = %w[
        .xls .xlsm .xlsb .ods .numbers .doc .docx .odt .rtf .pdf .htm .html .xml .yaml .yml .parquet .arrow .feather
        .avro .orc .db .sqlite .sqlite3 .zip .tar .tgz .bz2 .xz .zst .lz4 .7z .rar .png .jpg .jpeg .gif .svg .webp .bmp
        .tif .tiff .madison
      ].freeze

      module_function

      def gzip?(path) = File.extname(path).b.casecmp?(".gz")

      # The one under ".gz", if there is that too.
      def extension(path) = File.extname(gzip?(path) ? File.basename(path, ".*") : path).b.downcase

      def of(path) = KNOWN[extension(path)]
    end
  end
end
