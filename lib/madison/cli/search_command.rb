# frozen_string_literal: true

require "madison/cli/input"
require "madison/cli/layouts"
require "madison/cli/output"
require "madison/cli/threshold"

module Madison
  class CLI
    # `madison search`
    class SearchCommand
      def initialize(options)
        @options = options
        @path, *@words = options.paths
        @input = Input.new(options[:queries] || "-", options) if @words.empty?
        @output = Output.new(options, [Input.new(@path, options), *@input])
      end

      def run
        @index = Index.load(@path)
        check_tokens
        conditions = { k: @options[:top] || 10, where: }
        ids, queries = @input ? from_file : [(1..@words.size).to_a, @words.map { from_argument(_1) }]
        conditions[:min_score] = min_score(queries, conditions[:where])
        report(ids, queries, queries.map { @index.search(_1, **conditions) })
      end

      private

      def check_tokens
        unless @index.tokens.is_a?(Symbol) && !@index.dimensions
          raise Error, "#{@path} is an index of vectors or of a program's own tokens; search it from Ruby"
        end
        return if [nil, @index.tokens].include?(@options[:tokens])

        raise UsageError, "#{@path} was made with --tokens #{@index.tokens}; to use others, index the file again"
      end

      def scored = @index.fields.select { |_, weight| weight.positive? }

      # A text on its own is looked for in the heaviest field.
      def plain(text) = @index.fields ? { scored.key(scored.values.max) => text } : text

      def from_argument(text)
        raise UsageError, "the query #{text.inspect} is not UTF-8" unless text.encoding == Encoding::UTF_8

        plain(text)
      end

      # A table has a column for each scored field, unless --column names the one to use.
      def from_file
        names = scored.keys if @index.fields && !@options[:columns] && @input.table?
        @input.fields = names.map(&:name) if names
        @output.notes_of(@input)
        [@input.records.ids, names ? @input.hashes(names) : @input.texts.map { plain(_1) }]
      end

      def min_score(queries, where)
        return @options[:min_score] unless @options[:min_score] == :auto

        lists = Threshold.bands(queries.size, @index.size).flat_map { queries[_1] }.map do |query|
          @index.search(query, k: Threshold::DEPTH, where:)
        end
        Threshold.of(lists).tap { @output.note(Threshold.announcement(_1)) }
      end

      def where
        conditions = @options[:where].to_a.map { condition(_1) }
        conditions.group_by(&:first).transform_values { _1.map(&:last) }
      end

      def condition(text)
        name, equals, value = text.partition("=")
        raise UsageError, "--where takes FIELD=VALUE, not #{text.inspect}" if equals.empty?

        known = @index.fields.to_h.keys
        field = known.find { _1.name == name } || known.find { _1.name.casecmp?(name.strip) }
        return [field, value.strip.unicode_normalize] if field

        raise UsageError, "the index has no field #{name}; it has #{known.empty? ? "none" : known.join(", ")}"
      end

      def report(ids, queries, lists)
        places = Hash.new { |all, id| all[id] = all.size }
        matches = lists.each_with_index.flat_map { |list, i| list.map { |id, score| [i, places[id], score] } }
        left = listed(ids, queries)
        right = listed(places.keys, places.keys.map { @index[_1] })
        @output.open { @output.report(Layouts::MATCHES, matches, left, right) }
      end

      def listed(ids, records)
        texts = records.map { _1.is_a?(Hash) ? _1.values.reject { |text| text.to_s.empty? }.join(", ") : _1 }
        Native::MadisonRecords.listed(ids, texts)
      end
    end
  end
end
