# frozen_string_literal: true

require "madison/cli/input"
require "madison/cli/output"

module Madison
  class CLI
    # `madison index`
    class IndexCommand
      def initialize(options)
        @options = options
        @input = Input.new(options.paths.first, options, other: false)
        @output = Output.new(options, [@input])
        raise UsageError, "index writes a file; name it with -o" if [nil, "-"].include?(options[:output])
        raise UsageError, "give --field or --column, not both" if options[:fields] && options[:columns]
      end

      def run
        index = empty_index
        columns = index.fields ? @input.by_column(index.fields.keys.map(&:name)) : [@input.records]
        columns.first.notes.each { @output.note("#{@input.name}: #{_1}") }
        index.add_all(ids(columns.first).zip(records(index, columns))).save(@options[:output])
        @output.note("indexed #{index.size} #{index.size == 1 ? "record" : "records"}")
      end

      private

      def empty_index
        fields = @options[:fields]&.map { field(_1) }
        twice = fields&.map(&:first)&.tally&.find { |_, count| count > 1 }
        raise UsageError, "--field #{twice.first} is given twice" if twice

        Index.new(fields: fields&.to_h, tokens: @options[:tokens] || :names)
      rescue ArgumentError, TypeError => e
        raise UsageError, e.message
      end

      # A column's name may itself have a colon.
      def field(text)
        name, _, weight = text.rpartition(":")
        number = Float(weight, exception: false) unless name.empty?
        number ? [name, number] : [text, 1]
      end

      def records(index, columns)
        raise Error, "#{@input.name} holds key-to-weight objects, and an index is of texts" if columns.any?(&:vectors)
        return columns.first.texts unless index.fields

        names = index.fields.keys
        columns.map(&:texts).transpose.map { names.zip(_1).to_h }
      end

      def ids(records)
        ids = records.ids
        id, count = ids.tally.find { |_, times| times > 1 }
        return ids unless id

        raise Error, "#{@input.name}: #{count} records have the id #{id.inspect}, and an index keeps only one; " \
                     "choose another --id, or leave it out to number the records"
      end
    end
  end
end
