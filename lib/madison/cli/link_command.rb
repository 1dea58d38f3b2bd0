# frozen_string_literal: true

require "madison/cli/histogram"
require "madison/cli/input"
require "madison/cli/layouts"
require "madison/cli/output"
require "madison/cli/threshold"
require "madison/cli/truth"
require "madison/links"

module Madison
  class CLI
    # `madison link`
    class LinkCommand
      WORDS_SHOWN = 12

      def initialize(options)
        @options = options
        @inputs = Input.all(options)
        @output = Output.new(options, @inputs + [*options[:truth]].map { Input.new(_1, options) })
      end

      def run
        @output.open do
          read
          link
          @output.report(Layouts.matches(@options), lines, *records)
        end
        $stdout.flush
        @output.note(summary)
        review
      end

      private

      def records = @inputs.map(&:records)

      def read
        @output.notes_of(*@inputs)
        odd = @inputs.find(&:vectors?)
        raise Error, "#{odd.name} holds key-to-weight objects, and link is for texts; use top or pairs" if odd

        @truth = Truth.new(@options[:truth], *@inputs, @output) if @options[:truth]
      end

      def link
        linker = Linker.new(records, weights: @options.field_weights, many: @options[:many],
                                     tokens: @options[:tokens], **@options.search)
        min_score = @options[:min_score].is_a?(Float) ? @options[:min_score] : choose(linker)
        progress = @output.progress.of("linking")
        found = linker.links(min_score, progress)
        @rejected = linker.rejected(found, min_score, progress) if @truth || @options[:histogram]
        @links = Links.new(found, min_score, records.map(&:size), linker.comparison)
      end

      def choose(linker)
        linker.threshold(@output.progress.of("threshold")).tap { @output.note(Threshold.announcement(_1)) }
      end

      def unmatched = @unmatched ||= [@links.unmatched_left, @links.unmatched_right]

      def lines
        linked = @options[:explain] ? @links.lazy.map { [*_1, explanation(_1)] } : @links
        return linked unless @options[:unmatched]

        Enumerator.new do |all|
          linked.each { all << _1 }
          unmatched.first.each { all << [_1, nil] }
          unmatched.last.each { all << [nil, _1] }
        end
      end

      def explanation(link)
        parts = @links.explain(link).map { |word, part| "#{word} #{format("%.2f", part)}" }
        [*parts.first(WORDS_SHOWN), *("and #{parts.size - WORDS_SHOWN} more" if parts.size > WORDS_SHOWN)].join(", ")
      end

      def summary
        left, right = unmatched.zip(@inputs).map do |alone, input|
          "#{alone.size} of #{input.records.size} in #{input.name}"
        end
        "#{@links.size} #{@links.one? ? "link" : "links"}; no partner for #{left}, or for #{right}"
      end

      # It goes to standard output unless the links do.
      def review
        io = @output.path && !File.identical?(@output.path, "/dev/stdout") ? $stdout : $stderr
        io.puts(Histogram.new(@links, @rejected, records, @output.width(io)).lines) if @options[:histogram]
        io.puts(@truth.report(@links, @rejected)) if @truth
      end
    end
  end
end
