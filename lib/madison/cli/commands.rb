# frozen_string_literal: true

require "madison/cli/input"
require "madison/cli/output"

module Madison
  class CLI
    # The commands that compare the records of one or two files.
    class Commands
      DEFAULT_MIN_SCORE = 0.8

      def initialize(options)
        @options = options
        @inputs = options.paths.each_with_index.map { |path, index| Input.new(path, options, other: index == 1) }
        @output = Output.new(options, @inputs)
        raise UsageError, "heatmap writes a PNG; name it with -o" if options.command == "heatmap" && @output.terminal?
      end

      def run
        @output.open do |io|
          @io = io
          @inputs.each { |input| input.records.notes.each { @output.note("#{input.name}: #{_1}") } }
          send(@options.command)
        end
      end

      private

      def top
        left, right = matrices
        neighbors = left.top_k(right, k: @options[:top] || 10, min_score: @options[:min_score], **query, &progress)
        matches = Enumerator.new do |all|
          neighbors.each_with_index { |found, i| found.each { |j, score| all << [i, j, score] } }
        end
        print_report(:matches, matches)
      end

      def pairs
        left, right = matrices
        print_report(:matches, left.pairs(right, min_score:, progress:, **query))
      end

      def groups
        print_report(:members, found_groups.each.with_index(1).flat_map { |group, number| [number].product(group) })
      end

      def dedupe
        input = @inputs.first
        later = found_groups.flat_map { _1.sort.drop(1) }
        @output.start(input.records.source_without(later))
        @output.note("kept #{input.texts.size - later.size} of #{input.texts.size} records")
      end

      def heatmap
        left, right = matrices
        names = @inputs.map { File.basename(_1.name) }
        title = @options[:title] || names.join(" against ")
        left.heatmap(right || left, path: @io, title:, y_label: "Record in #{names.first}",
                                    x_label: "Record in #{names.last}", number_from: 1, **query, &progress)
      end

      def matrices(joined: false) = Input.matrices(@inputs, tokens: @options[:tokens] || :words, joined:)
      def found_groups = matrices(joined: true).first.groups(min_score:, **query, &progress)
      def min_score = @options[:min_score] || DEFAULT_MIN_SCORE
      def progress = @output.progress
      def query = { metric: @options[:metric], engine: @options[:engine], memory: @options[:memory]&.<<(20) }.compact
      def print_report(kind, results) = @output.report(kind, results, @inputs.first.records, @inputs[1]&.records)
    end
  end
end
