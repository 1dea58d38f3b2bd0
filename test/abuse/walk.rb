# frozen_string_literal: true

require "rbconfig"
require "tmpdir"
require_relative "walk/report"

# A seeded random walk over the whole public API: wrong types, huge and negative numbers, freed and foreign handles,
# `dup`, `allocate` and `Marshal`, several threads, GC stress and compaction.
#
# A finding is a crash, a panic, a hang, or an exception that does not say what the caller did wrong.
module Walk
  Outcome = Struct.new(:calls, :successes, :methods_tried, :methods_known, :findings) do
    def to_s
      [*findings, "#{calls} calls (#{successes} succeeded) on #{methods_tried} of #{methods_known} methods, " \
                  "#{findings.size} findings"].join("\n")
    end
  end

  # Runs the workers in processes of their own, in a scratch folder, on the device that `SGC_DEVICE` names.
  class Run
    WORKER = File.expand_path("walk/worker.rb", __dir__)
    LIB = File.expand_path("../../lib", __dir__)

    # @param seconds [Integer] stops early, with fewer calls, after so long
    # @param patience [Numeric] the seconds after which one call counts as a hang
    def initialize(calls:, seed:, workers: 1, seconds: 86_400, patience: 120)
      @calls = calls
      @seed = seed
      @names = Array.new(workers) { |index| "worker#{index}" }
      @seconds = seconds
      @patience = patience
    end

    # @return [Outcome]
    def call
      Dir.mktmpdir("sgc-walk") do |scratch|
        @scratch = scratch
        deaths = @names.each_index.map { |index| Thread.new { supervise(index) } }.filter_map(&:value)
        summarize(Dir[File.join(scratch, "*.report")].map { Marshal.load(File.binread(_1)) }, deaths) # rubocop:disable Security/MarshalLoad
      end
    end

    private

    def path(index, kind) = File.join(@scratch, "#{@names[index]}.#{kind}")

    def start(index)
      env = { "XDG_CACHE_HOME" => @scratch, "TMPDIR" => @scratch, "SGC_CACHE_DIR" => nil, "MADISON_THREADS" => "2",
              "SGC_CPU_DEVICES" => "2", "SGC_CPU_MEMORY" => "256M" }
      numbers = [(@calls + index) / @names.size, @seed + index, @names.size, @seconds]
      File.write(path(index, "trail"), "")
      spawn(env, RbConfig.ruby, "-I", LIB, WORKER, @names[index], *numbers.map(&:to_s),
            chdir: @scratch, in: File::NULL, %i[out err] => path(index, "log"), rlimit_core: 0)
    end

    # Gives how the worker died, if it did.
    def supervise(index)
      waiter = Process.detach(start(index))
      until waiter.join(1)
        next if Time.now - File.mtime(path(index, "trail")) < @patience

        Process.kill(:KILL, waiter.pid)
        waiter.join
        return "hang at #{Report.latest(path(index, "trail"))}"
      end
      log = File.binread(path(index, "log"))
      return if waiter.value.success? && !log.include?("panicked")

      "#{waiter.value} at #{Report.latest(path(index, "trail"))}\n#{log.lines.first(25).join}"
    end

    def summarize(reports, deaths)
      tried = reports.flat_map { _1[:tried].keys }.uniq
      Outcome.new(reports.sum { _1[:calls] }, reports.sum { _1[:successes].values.sum }, tried.size,
                  reports.dig(0, :methods), deaths + reports.map { _1[:findings] }.reduce({}, :merge).values)
    end
  end
end
