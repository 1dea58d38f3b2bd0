# frozen_string_literal: true

require "io/console"
require "zlib"
require "madison/cli/formats"
require "madison/cli/progress"
require "madison/whole_file"

module Madison
  class CLI
    # Where results go, and in what form.
    class Output
      WIDTH_OFF_A_TERMINAL = 160
      LINES_AT_ONCE = 4096

      attr_reader :progress, :path

      # `option` is the one that names the file.
      def initialize(options, inputs, option: :output)
        @options = options
        @flag = option == :output ? "-o" : "--#{option}"
        @format = options[:format] if option == :output
        @progress = Progress.new(!options[:quiet])
        @path = options[option] unless options[option] == "-"
        clash = @path && inputs.find { _1.same_file?(@path) }
        raise UsageError, "#{@flag} would overwrite the input #{clash.name}; choose another name" if clash

        check_format unless %w[heatmap index].include?(options.command)
      end

      def terminal? = !@path && $stdout.tty?
      def extension = Formats.extension(@path.to_s)

      # The format that the user has asked for, if any.
      def asked = @format || Formats.of(@path.to_s)

      # Refuses the name of any format but this one, which is not a report's.
      def expect(own, what)
        return unless ([*Formats::KNOWN.keys, *Formats::FOREIGN].include?(extension) && extension != own) ||
                      (own == ".madison" && Formats.gzip?(@path.to_s))

        raise UsageError, "#{@options.command} writes #{what}, not #{File.extname(@path)}; end the name with #{own}"
      end

      # Yields the IO to write to.
      def open(&)
        return yield(@io = $stdout.binmode) unless @path

        WholeFile.write(@path) { Formats.gzip?(@path) ? packing(_1, &) : yield(@io = _1) }
      ensure
        progress.clear
      end

      # `columns` and `lines` are as {Layouts} says. Where the report is a file over again, `delimiter` is that file's.
      def report(columns, lines, left, right = left, format: report_format, delimiter: nil, header: true)
        report = Native::MadisonReport.build(
          left, right, columns:, format: format.name, width:, header:, apostrophe: !@options[:no_apostrophe],
                       delimiter: delimiter || (format == :tsv ? "\t" : ",").ord
        )
        mark unless format == :xlsx
        write(report.heading)
        lines.each_slice(LINES_AT_ONCE) { write(report.lines(_1)) }
        write(report.ending)
      end

      def mark = @options[:bom] && write("\uFEFF")

      def write(text)
        progress.clear if terminal?
        @io.write(text)
      end

      def notes_of(*inputs) = inputs.each { |input| input.records.notes.each { note("#{input.name}: #{_1}") } }

      def note(message)
        progress.clear
        warn "madison: #{message}" unless @options[:quiet]
      end

      def width(io = $stdout) = (!(io == $stdout && @path) && io.tty? && io.winsize[1].nonzero?) || WIDTH_OFF_A_TERMINAL

      private

      # Programs read JSON Lines from these commands under the name .json.
      def report_format
        return :jsonl if asked == :json && %w[top pairs groups search].include?(@options.command)

        asked || (terminal? ? :table : :csv)
      end

      def check_format
        if !@format && Formats::FOREIGN.include?(extension)
          raise UsageError, "#{@flag} cannot write #{extension}; choose .csv, .tsv, .json, .jsonl or .xlsx, with .gz " \
                            "after it if you like"
        end
        named = Formats.of(@path.to_s)
        if named && named != asked && [named, asked].include?(:xlsx)
          raise UsageError, "--format #{@format} does not suit a name that ends in #{extension}; leave it out"
        end
        raise UsageError, "a workbook is not for a terminal; name a file with -o" if asked == :xlsx && terminal?
      end

      def packing(file)
        yield @io = Zlib::GzipWriter.new(file)
      ensure
        @io.finish
      end
    end
  end
end
