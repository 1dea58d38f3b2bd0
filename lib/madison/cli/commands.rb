# frozen_string_literal: true

require "stringio"
require "madison/cli/input"
require "madison/cli/layouts"
require "madison/cli/matrices"
require "madison/cli/output"

module Madison
  class CLI
    # `top`, `pairs` and `heatmap`, which compare the records of one file or of two.
    class Commands
      DEFAULT_MIN_SCORE = 0.8

      def initialize(options)
        @options = options
        @inputs = Input.all(options)
        @output = Output.new(options, @inputs)
        return unless options.command == "heatmap"
        raise UsageError, "heatmap writes a PNG; name it with -o" if @output.terminal?

        @output.expect(".png", "a PNG")
      end

      def run
        @output.open do |io|
          @output.notes_of(*@inputs)
          @matrices = Matrices.new(@inputs, @options, joined: false)
          @options.command == "heatmap" ? heatmap(io) : report(send(@options.command))
        end
      end

      private

      def top
        min_score = @matrices.min_score(@output, nil)
        neighbors = left.top_k(right, k: @options[:top] || 10, min_score:, **@options.search, &progress)
        Enumerator.new do |all|
          neighbors.each_with_index { |found, i| found.each { |j, score| all << [i, j, score] } }
        end
      end

      def pairs
        left.pairs(right, min_score: @matrices.min_score(@output, DEFAULT_MIN_SCORE), progress:, **@options.search)
      end

      def heatmap(io)
        names = @inputs.map { File.basename(_1.name) }
        words = { title: @options[:title] || names.join(" against "), y_label: "Record in #{names.first}",
                  x_label: "Record in #{names.last}" }
        picture = left.heatmap(right || left, path: StringIO.new, **words, number_from: 1, **@options.search, &progress)
        io.write(picture.string)
      end

      def report(matches)
        @output.report(Layouts.matches(@options), matches, @inputs.first.records, @inputs.last.records)
      end

      def left = @matrices.left
      def right = @matrices.right
      def progress = @output.progress
    end
  end
end
