# frozen_string_literal: true

module Walk
  # What one worker did. The latest call goes straight to a file, where it outlives a crash and shows a hang.
  class Report
    WIDTH = 400

    attr_reader :calls, :tried, :successes, :findings

    def self.latest(path) = File.read(path).strip

    def initialize(path)
      @trail = File.open(path, "w")
      @calls = 0
      @recent = []
      @tried = Hash.new(0)
      @successes = Hash.new(0)
      @findings = {}
    end

    def note(seed, text) = @trail.pwrite("seed #{seed}, after #{@calls} calls: #{text}".b.ljust(WIDTH)[0, WIDTH], 0)

    def begin_call(seed, call)
      note(seed, call)
      @recent.shift if @recent.push(call).size > 60
      @calls += 1
      @tried[call.entry.to_s] += 1
    end

    def succeeded(call) = @successes[call.entry.to_s] += 1

    # One finding for each place that raises.
    def finding(seed, call, error)
      place = error.backtrace&.find { |line| !line.start_with?("<internal") }
      lines = ["seed #{seed}: #{call}", "#{error.class}: #{error.message.scrub[/.{0,150}/]}", place]
      @findings[[error.class.name, place]] ||= lines.join("\n  ")
    end

    # A kernel faults some calls after its launch, and every later call then fails.
    def fault(seed, error)
      @findings[[:fault, Process.pid]] ||= ["seed #{seed}: #{error.message}, after", *@recent].join("\n  ")
    end

    def to_h = { calls:, tried:, successes:, findings: }
  end
end
