# frozen_string_literal: true

require "sgc/profile/line"
require "sgc/results"

# CUDA for Ruby.
module SGC
  # Runs the block, evaluates its value if that is an array or an Array of them, and waits for what it launched.
  # The launches of other threads during the block count too.
  #
  # @return [Profile]
  def self.profile
    raise ArgumentError, "profile needs a block" unless block_given?

    recorder = Native::Recorder.start
    Results.evaluate(yield)
    Profile.send(:new, *recorder.finish)
  ensure
    recorder&.discard
  end

  # What a block launched, from {SGC.profile}.
  class Profile
    # A kernel, a host program, a library's call or the replay of a graph.
    class Launch
      # @return [String]
      attr_reader :name

      # @return [String, nil] the CUDA C or the array program that ran, if there is any text of it
      attr_reader :source

      # @return [Float] on the device's clock; NaN if its context was destroyed inside the block
      attr_reader :milliseconds

      # @return [Array<Line>] what the CPU device has counted for each source line of a kernel; none on a GPU
      attr_reader :lines

      # @api private
      def initialize(name, source, track, times, lines)
        @lines = Line.send(:merge, lines.map { Line.new(*_1) })
        @name = name.freeze
        @source = source.freeze
        @track = track
        @start, @milliseconds = times || [0.0, Float::NAN]
        freeze
      end

      # @return [String]
      def inspect = format("#<%<class>s %<name>s %<milliseconds>.3f ms>", class: self.class, name:, milliseconds:)

      private

      def trace_event
        context, stream = @track
        { name:, ph: "X", pid: context, tid: stream, ts: @start * 1000, dur: milliseconds * 1000 }
      end
    end

    # @return [Array<Launch>] in the order in which they were queued
    attr_reader :launches

    # @return [Integer] how many distinct programs were new to this process: array programs, and sources compiled
    attr_reader :compiles

    private_class_method :new

    def initialize(compiles, launches)
      @compiles = compiles
      @launches = launches.map { Launch.new(*_1) }.freeze
    end

    # @return [Float] the time of all launches together
    def milliseconds = total(launches)

    # @return [Array<Line>] the counts of all launches together, by file and line; none on a GPU
    def lines = Line.send(:merge, launches.flat_map(&:lines))

    # @return [String] a table with a line for each kernel or program, the costliest first, after one of any {#lines}
    def to_s
      groups = launches.group_by { [_1.name, _1.source] }.values.sort_by { -total(_1) }
      rows = groups.map { |group| line(group.size, total(group), group.first.name) }
      [*Line.send(:table, lines), "Launches    Total ms     Mean ms  Name", *rows, summary].join("\n") << "\n"
    end

    # @return [String]
    def inspect = "#<#{self.class} #{summary}>"

    # Writes Chrome's trace format, which Perfetto and `chrome://tracing` open. Each stream is a track.
    #
    # @param path [String, Pathname]
    # @return [self]
    def save_trace(path)
      require "json"
      events = timed(launches).map { _1.send(:trace_event) }
      File.write(path, JSON.generate({ traceEvents: events, displayTimeUnit: "ms" }))
      self
    end

    private

    def timed(launches) = launches.reject { _1.milliseconds.nan? }
    def total(launches) = timed(launches).sum(0.0, &:milliseconds)

    def line(count, total, name)
      format("%<count>8d  %<total>10.3f  %<mean>10.3f  %<name>s", count:, total:, mean: total / count, name:)
    end

    def summary
      launched = "#{launches.size} #{launches.one? ? "launch" : "launches"}"
      "#{launched} in #{format("%.3f", milliseconds)} ms, #{compiles} new #{compiles == 1 ? "program" : "programs"}"
    end
  end
end
