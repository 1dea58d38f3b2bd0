# frozen_string_literal: true

require "madison/cli/formats"
require "madison/cli/layouts"

module Madison
  class CLI
    # Writes an input over again: in its own format, unless the output asks for another.
    class Rewrite
      TAB = "\t".ord

      def initialize(input, output)
        @input = input
        @output = output
        @records = input.records
        @form, @delimiter = @records.form
      end

      # Less the records at these places.
      def without(removed)
        return convert([Layouts::WHOLE], ([*0...@records.size] - removed).lazy.map { [_1] }) unless same_form?

        @output.mark
        @records.copy_without(removed) do |piece|
          @output.write(piece)
          # The collector would let tens of megabytes pile up first.
          piece.clear
        end
      end

      # With a last column that has each record's group, if it is in one.
      def with_groups(groups)
        numbers = Array.new(@records.size)
        groups.each.with_index(1) { |group, number| group.each { numbers[_1] = number } }
        taken = @records.names.map(&:downcase)
        name = ["group"].chain((2..).lazy.map { "group_#{_1}" }).find { !taken.include?(_1) }
        lines = numbers.each_with_index.lazy.map { |number, place| [place, nil, number] }
        convert([Layouts::WHOLE, Layouts.groups(name, groups.size)], lines)
      end

      private

      def own_format
        { "jsonl" => :jsonl, "json" => :json }.fetch(@form) { @delimiter == TAB ? :tsv : :csv }
      end

      def same_form?
        asked = @output.asked
        return false if @form == "sheet" || asked == :xlsx
        return true if asked.nil? || (asked == Formats.of(@input.path) && Formats.of(@output.path.to_s) == asked)
        return @input.stdin? && lines_are?(asked) if @form == "lines"

        asked == own_format || (asked == :json && @form == "jsonl")
      end

      # A table or JSON Lines that is piped in with no --column is read as lines.
      def lines_are?(format)
        %i[csv tsv].include?(format) || (format != :table && @input.texts.first.to_s.start_with?("{"))
      end

      def convert(columns, lines)
        format = @output.asked || (@output.terminal? ? :table : own_format)
        delimiter = @delimiter if format == own_format
        @output.report(columns, lines, @records, format:, delimiter:, header: @records.header? || @form == "lines")
      end
    end
  end
end
