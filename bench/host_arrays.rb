# frozen_string_literal: true

# Arrays with no GPU, against NumPy on the same cores: ruby -Ilib bench/host_arrays.rb
#
# A single operation's figure is the median over fifteen rounds of the wall-clock time for one call. Results are
# evaluated and left to the garbage collector. The workloads need SciPy too, for erf.

ENV["SGC_DEVICE"] = "cpu"
ENV["SGC_ARRAY_BACKEND"] = "host"

require "open3"
require "rubycu"
require_relative "helper"
include SGC::CU

SIZE = 2**22
SIDE = 1024
ROUNDS = 15

def seconds(calls = 10, &) = Bench.seconds_each(calls, ROUNDS, &)

# The figures on each line of a program's output, by the name that starts the line.
def figures(*command)
  out, err, status = Open3.capture3({ "SIZE" => "cpu" }, *command)
  abort "#{command.join(" ")} failed:\n#{out}#{err}" unless status.success? && !out.include?("ERROR")
  out.lines.grep_v(/^#/).map(&:split).to_h { |name, *rest| [name.delete_prefix("numpy/"), rest.map(&:to_f)] }
end

def duration(time) = time < 5e-5 ? format("%.2f µs", time * 1e6) : format("%.2f ms", time * 1e3)

def compared(ours, theirs) = [duration(ours), duration(theirs), format("%.2f", ours / theirs)]

def normal(*shape, dtype) = DeviceArray.rand_norm(*shape, dtype:)

def fused(dtype)
  a, b, c = Array.new(3) { normal(SIZE, dtype) }
  [[:expression, "`a * b + c.sin * 2`", 0.6, seconds { ((a * b) + (c.sin * 2)).evaluate }],
   [:arithmetic, "`a * b + c`", 0.6, seconds { ((a * b) + c).evaluate }],
   [:distance, "`((a - b) ** 2).sum`", 0.6, seconds { ((a - b)**2).sum }],
   [:sum, "`sum`", 0.6, seconds { a.sum }],
   [:max, "`max`", 0.6, seconds { a.max }]]
end

def along_axes(dtype)
  square = normal(2048, 2048, dtype)
  left, right = Array.new(2) { normal(SIDE, SIDE, dtype) }
  [[:columns, "`sum(axis: 0)`, 2048 square", 1.25, seconds { square.sum(axis: 0).evaluate }],
   [:rows, "`sum(axis: 1)`, 2048 square", 1.25, seconds { square.sum(axis: 1).evaluate }],
   [:dot, "`dot`, 1024 square", 1.5, seconds(2) { left.dot(right).evaluate }]]
end

def others(dtype)
  a, x, y = [SIZE, 100, 100].map { normal(_1, dtype) }
  [[:sort, "`sort`", 3, seconds(1) { a.sort.evaluate }],
   [:cumsum, "`cumsum`", nil, seconds { a.cumsum.evaluate }],
   [:normal, "`rand_norm`", nil, seconds(2) { normal(SIZE, dtype).evaluate }],
   [:small, "`(a + b)[0]` on 100 elements", 4, seconds(20_000) { (x + y)[0] }]]
end

numpy = figures("python3", "#{__dir__}/peers/host_arrays.py")
puts
Bench.heading "Work, on 2^22 elements unless it says", "float32", "NumPy", "Ratio", "float64", "NumPy", "Ratio",
              "Target"
%i[fused along_axes others].each do |group|
  send(group, :float32).zip(send(group, :float64)) do |(key, work, target, single), (*, double)|
    Bench.row work, *compared(single, numpy["float32/#{key}"].last), *compared(double, numpy["float64/#{key}"].last),
              target ? "at most #{target}" : "none"
  end
end

ours = figures(*Bench::RUBY, "#{__dir__}/workloads/programs.rb")
numpy = figures("python3", "#{__dir__}/peers/workloads.py", "numpy")
puts
Bench.heading "Program", "Warm", "NumPy", "Ratio", "First call", "NumPy", "Ratio"
ratios = (ours.keys & numpy.keys).map do |name|
  (first, warm, checksum) = ours[name]
  (their_first, their_warm, expected) = numpy[name]
  tolerance = name == "monte_carlo" ? 1e-2 : 1e-3
  abort "#{name} gave #{checksum}, and NumPy #{expected}" unless (checksum - expected).abs <= tolerance * expected.abs
  Bench.row name, *compared(warm, their_warm), *compared(first, their_first)
  [warm / their_warm, first / their_first]
end
warm, first = ratios.transpose.map { |all| format("%.2f", Math.exp(all.sum { Math.log(_1) } / all.size)) }
Bench.row "Geometric mean; the target is at most 1", "", "", warm, "", "", first
