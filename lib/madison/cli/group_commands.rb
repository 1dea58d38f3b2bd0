# frozen_string_literal: true

require "madison/cli/commands"
require "madison/cli/rewrite"

module Madison
  class CLI
    # `groups` and `dedupe`
    class GroupCommands
      def initialize(options)
        @options = options
        @inputs = Input.all(options)
        @output = Output.new(options, @inputs)
        @removed = Output.new(options, @inputs, option: :removed) if options[:removed]
        check
      end

      def run
        @output.open do
          @removed ? @removed.open { find_and_write } : find_and_write
        end
        @output.note("kept #{input.records.size - @removals.size} of #{input.records.size} records") if @removals
      end

      private

      def input = @inputs.first

      def check
        if @removed && place_of(@removed) == place_of(@output)
          raise UsageError, "--removed needs a file of its own, apart from the records that are kept"
        end
        return unless @options[:all_columns]
        raise UsageError, "groups --all-columns takes one file" if @inputs.size > 1
        return if @removed || @options.command == "groups"

        raise UsageError, "dedupe always keeps every column; --all-columns is for the file that --removed names"
      end

      def place_of(output) = output.path && File.realdirpath(output.path)

      def find_and_write
        @output.notes_of(*@inputs)
        @matrices = Matrices.new(@inputs, @options, joined: true)
        @min_score = @matrices.min_score(@output, Commands::DEFAULT_MIN_SCORE)
        groups = @matrices.left.groups(min_score: @min_score, chains: !@options[:no_chains], **@options.search,
                                       &@output.progress)
        return dedupe(groups) if @options.command == "dedupe"

        @options[:all_columns] ? Rewrite.new(input, @output).with_groups(groups) : list(groups)
      end

      # Two files are counted as one list.
      def list(groups)
        first = input.records.size
        lines = groups.each.with_index(1).flat_map do |group, number|
          group.map { _1 < first ? [_1, nil, number, 1] : [nil, _1 - first, number, 2] }
        end
        columns = Layouts.members(@inputs.sum { _1.records.size }, @inputs.size)
        @output.report(columns, lines, input.records, @inputs.last.records)
      end

      def dedupe(groups)
        @removals = groups.flat_map { |group| keeper(group).then { (group - [_1]).product([_1]) } }.sort_by!(&:first)
        Rewrite.new(input, @output).without(@removals.map(&:first))
        explain if @removed
      end

      def keeper(group)
        case @options[:keep]
        when :first, nil then group.first
        when :last then group.last
        else group.max_by { (@filled ||= input.records.filled)[_1] }
        end
      end

      def explain
        scorer = @matrices.scorer
        which = { nil => "first", first: "first", last: "last" }.fetch(@options[:keep], "most complete")
        lines = @removals.lazy.map do |removed, kept|
          score = scorer.call(removed, kept)
          how = score >= @min_score * (1 - 1e-6) ? "matches" : "is chained through others to"
          [removed, kept, score, "#{how} the #{which} record of its group"]
        end
        columns = Layouts::REMOVED + (@options[:all_columns] ? [["removed_", "whole", Layouts::LEFT]] : [])
        @removed.report(columns, lines, input.records)
      end
    end
  end
end
