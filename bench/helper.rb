# frozen_string_literal: true

require "rbconfig"

# What the benchmarks share.
module Bench
  # A fresh Ruby with this checkout on its load path.
  RUBY = [RbConfig.ruby, "-I", File.expand_path("../lib", __dir__)].freeze

  module_function

  def median(values) = values.sort[values.size / 2]

  def seconds(clock = Process::CLOCK_MONOTONIC)
    start = Process.clock_gettime(clock)
    yield
    Process.clock_gettime(clock) - start
  end

  # The median over the rounds, after one more, of the time for one call. The device is idle at both ends of a round.
  def seconds_each(calls, rounds, &work)
    times = Array.new(rounds + 1) do
      SGC::CU::CUContext.synchronize
      seconds { calls.times { work.call }.then { SGC::CU::CUContext.synchronize } }
    end
    median(times.drop(1)) / calls
  end

  def duration(seconds)
    unit, scale = [["s", 1], ["ms", 1e3]].find { |_, per_second| seconds * per_second >= 1 } || ["µs", 1e6]
    format("%<number>.#{seconds * scale < 100 ? 2 : 0}f %<unit>s", number: seconds * scale, unit:)
  end

  def row(*cells) = puts("| #{cells.join(" | ")} |")

  def heading(*titles)
    row(*titles)
    puts "|#{"---|" * titles.size}"
  end
end
