# frozen_string_literal: true

module Madison
  class CLI
    # One file named on the command line, and its records.
    class Input
      FORMATS = { ".csv" => :csv, ".tsv" => :tsv, ".tab" => :tsv, ".jsonl" => :jsonl, ".ndjson" => :jsonl,
                  ".json" => :jsonl }.freeze

      # So many bytes without a line end are too long a record in any encoding.
      HOPELESS = 4 * Native::MadisonRecords::MAX_BYTES

      # The matrices of one or two inputs. Token weights come from all their texts.
      def self.matrices(inputs, tokens:, joined:)
        lists = inputs.any?(&:vectors) ? vector_lists(inputs) : inputs.map(&:texts)
        lists = [lists.flatten(1)] if joined
        return lists.map { Matrix.from_vectors(_1) } if inputs.any?(&:vectors)
        return Matrix.from_text_lists(*lists, tokens:) if lists.none? { _1.include?("") }

        # Empty records would count as documents, and so change every weight.
        corpus = Matrix.from_texts(lists.flatten.reject(&:empty?), tokens:)
        lists.map { corpus.vectorize(_1) }
      end

      private_class_method def self.vector_lists(inputs)
        inputs.map do |input|
          next input.vectors if input.vectors
          next input.texts.map { {} } if input.texts.all?(&:empty?)

          raise Error, "#{input.name} holds texts, which cannot be compared with the other file's key-to-weight objects"
        end
      end

      def initialize(path, options, other:)
        @path = path
        @options = options
        @columns = (options[:other_columns] if other) || options[:columns] || []
        @id = (options[:other_id] if other) || options[:id]
      end

      def name = stdin? ? "standard input" : @path.dup.force_encoding("UTF-8").scrub
      def same_file?(path) = File.identical?(stdin? ? $stdin : @path, path)
      def table? = format && format != :lines
      def texts = @texts ||= records.texts
      def vectors = @vectors ||= records.vectors

      def records = @records ||= read(bytes, @columns)

      # The records again for each column, with its text alone.
      def by_column(columns) = bytes.then { |content| columns.map { read(content, [_1]) } }

      private

      def read(content, columns)
        Native::MadisonRecords.read(content, format: format&.name, columns:, id: @id, encoding: @options[:encoding],
                                             **dialect)
      rescue Error => e
        raise Error, "#{name}: #{e.message}"
      end

      def stdin? = @path == "-"

      def format = @options[:input_format] || FORMATS[File.extname(@path).downcase] || (:csv if dialect.values.any?)
      def dialect = { delimiter:, no_header: @options[:no_header], no_quotes: @options[:no_quotes] }
      def delimiter = @options[:delimiter]&.then { _1.size > 1 ? "\t" : _1 }&.ord

      def bytes = stdin? ? drain($stdin.binmode) : File.open(@path, "rb") { drain(_1) }

      # Stops early at a line that has no end in sight, which the reader then refuses with its number.
      def drain(io)
        bytes = String.new
        unbroken = 0
        while unbroken <= HOPELESS && (chunk = io.read(1 << 20))
          unbroken = chunk.include?("\n") || chunk.include?("\r") ? 0 : unbroken + chunk.bytesize
          bytes << chunk
        end
        bytes
      end
    end
  end
end
