# frozen_string_literal: true

require "io/console"
require "madison/cli/input"
require "madison/cli/progress"
require "madison/whole_file"

module Madison
  class CLI
    # Where results go, and in what form.
    class Output
      WIDTH_OFF_A_TERMINAL = 160
      LINES_AT_ONCE = 4096

      attr_reader :progress

      def initialize(options, inputs)
        @options = options
        @progress = Progress.new(!options[:quiet])
        @path = options[:output] unless options[:output] == "-"
        clash = @path && inputs.find { _1.same_file?(@path) }
        raise UsageError, "-o would overwrite the input #{clash.name}; choose another name" if clash
      end

      def terminal? = !@path && $stdout.tty?

      def format
        @options[:format] || Input::FORMATS[File.extname(@path.to_s).downcase] || (terminal? ? :table : :csv)
      end

      def width = (terminal? && $stdout.winsize[1].nonzero?) || WIDTH_OFF_A_TERMINAL

      # Yields the IO to write to.
      def open
        @path ? WholeFile.write(@path) { yield @io = _1 } : yield(@io = $stdout.binmode)
      ensure
        progress.clear
      end

      # `kind` is `:matches` or `:members`, and `right` may be nil.
      def report(kind, results, left, right)
        report = Native::MadisonReport.build(left, right, groups: kind == :members, format: format.name, width:)
        start(report.heading)
        results.each_slice(LINES_AT_ONCE) { write(report.public_send(kind, _1)) }
      end

      def start(text)
        write("\uFEFF") if @options[:bom]
        write(text)
      end

      def note(message)
        progress.clear
        warn "madison: #{message}" unless @options[:quiet]
      end

      private

      def write(text)
        progress.clear if terminal?
        @io.write(text)
      end
    end
  end
end
