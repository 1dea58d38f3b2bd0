# frozen_string_literal: true

require "madison/cli/input"
require "madison/cli/output"
require "madison/cli/progress"

module Madison
  class CLI
    # What each command does.
    class Commands
      DEFAULT_MIN_SCORE = 0.8
      LINES_AT_ONCE = 4096

      def initialize(options)
        @options = options
        @inputs = options.paths.each_with_index.map { |path, index| Input.new(path, options, other: index == 1) }
        @output = Output.new(options, @inputs)
        raise UsageError, "heatmap writes a PNG; name it with -o" if options.command == "heatmap" && @output.terminal?
      end

      def run
        @output.open do |io|
          @io = io
          @inputs.each { |input| input.records.notes.each { note("#{input.name}: #{_1}") } }
          send(@options.command)
        end
      ensure
        @progress&.clear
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
        start(input.records.source_without(later))
        note("kept #{input.texts.size - later.size} of #{input.texts.size} records")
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
      def progress = @progress ||= Progress.new(!@options[:quiet])
      def query = { metric: @options[:metric], engine: @options[:engine], memory: @options[:memory]&.<<(20) }.compact

      def print_report(kind, results)
        left, right = @inputs.map(&:records)
        report = Native::MadisonReport.build(left, right, groups: kind == :members, format: @output.format.name,
                                                          width: @output.width)
        start(report.heading)
        results.each_slice(LINES_AT_ONCE) { write(report.public_send(kind, _1)) }
      end

      def start(text)
        write("\uFEFF") if @options[:bom]
        write(text)
      end

      def write(text)
        progress.clear if @output.terminal?
        @io.write(text)
      end

      def note(message)
        @progress&.clear
        warn "madison: #{message}" unless @options[:quiet]
      end
    end
  end
end
