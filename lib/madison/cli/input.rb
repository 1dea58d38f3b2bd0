# frozen_string_literal: true

require "madison/cli/formats"

module Madison
  class CLI
    # One file named on the command line, and its records.
    class Input
      # The files that a command compares.
      def self.all(options)
        keep = options[:all_columns] || options.command == "dedupe"
        options.paths.each_with_index.map { |path, place| new(path, options, other: place == 1, keep:) }
      end

      # Reads a file that has options of its own.
      def self.read(path, **options)
        settings = { fields: [], same: [], format: Formats.of(path)&.then { _1.name unless _1 == :xlsx } }
        settings.merge!(options.compact)
        return Native::MadisonRecords.read($stdin, settings) if path == "-"

        File.open(path, "rb") { Native::MadisonRecords.read(_1, settings) }
      rescue Error => e
        raise Error, "#{name_of(path)}: #{e.message}"
      end

      def self.name_of(path) = path == "-" ? "standard input" : path.dup.force_encoding("UTF-8").scrub

      attr_reader :path

      # The columns to read one by one. It can be set until the file is read.
      attr_writer :fields

      # With `keep`, whole records are kept for the output.
      def initialize(path, options, other: false, keep: false)
        @path = path
        @options = options
        @other = other
        @keep = keep
        @fields = (options.other_fields if other) || options.weights&.keys
      end

      def name = Input.name_of(path)
      def stdin? = path == "-"
      def same_file?(other) = File.file?(other) && File.identical?(stdin? ? $stdin : path, other)
      def table? = ![nil, :lines].include?(format || Formats.of(path))
      def texts = @texts ||= records.texts(0)
      def vectors? = records.vectors?

      # A Hash for each record, with a key for each field.
      def hashes(keys) = keys.each_index.map { records.texts(_1) }.transpose.map { keys.zip(_1).to_h }

      def records
        @records ||= Input.read(
          path, format: format&.name, fields: @fields&.map { [_1] } || [option(:columns)].compact, same: option(:same),
                id: option(:id), encoding: option(:encoding), sheet: option(:sheet), keep: @keep, **dialect
        )
      end

      private

      def option(name) = (@options[:"other_#{name}"] if @other) || @options[name]

      # Unless the extension gives one.
      def format = @options[:input_format] || (:csv if !Formats.of(path) && dialect.values.any?)

      def dialect
        switches = %i[no_header no_quotes escaped_quotes multiline].to_h { [_1, @options[_1]] }
        { delimiter: @options[:delimiter]&.then { _1.size > 1 ? "\t" : _1 }&.ord, **switches }
      end
    end
  end
end
