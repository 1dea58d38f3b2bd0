# frozen_string_literal: true

require "madison/cli/input"
require "madison/cli/output"

module Madison
  class CLI
    # `madison index`
    class IndexCommand
      def initialize(options)
        @options = options
        @input = Input.new(options.paths.first, options)
        @output = Output.new(options, [@input])
        @output.expect(".madison", "an index")
        raise UsageError, "index writes a file; name it with -o" if [nil, "-"].include?(options[:output])
      end

      def run
        index = empty_index
        @output.notes_of(@input)
        index.add_all(ids(@input.records).zip(records(index))).save(@options[:output])
        @output.note("indexed #{index.size} #{index.size == 1 ? "record" : "records"}")
      end

      private

      def empty_index
        Index.new(fields: @options.weights, tokens: @options[:tokens] || :names)
      rescue ArgumentError, TypeError => e
        raise UsageError, e.message
      end

      def records(index)
        raise Error, "#{@input.name} holds key-to-weight objects, and an index is of texts" if @input.vectors?

        index.fields ? @input.hashes(index.fields.keys) : @input.texts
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
