# frozen_string_literal: true

# DeviceArray against the faster of CuPy and PyTorch, on 2^26 float32: ruby -Ilib bench/arrays.rb
#
# A figure is the median over seven rounds of the wall-clock time for one call, with the device idle at both
# ends of a round. Results are evaluated and left to the garbage collector; whole sums reach the host.

# These are the figures of compiled programs, and a round is over before the compiler would be.
ENV["SGC_ARRAY_KERNELS"] = "compiled"

require "open3"
require "rubycu"
require_relative "helper"
include SGC::CU

abort "bench/arrays.rb needs a GPU" unless SGC.gpu?

SIZE = 2**26
SIDE = 4096
ROUNDS = 7

def seconds(calls = 20, &) = Bench.seconds_each(calls, ROUNDS, &)

# Each of a peer's timings, as its key, its seconds and the peer's name.
def peer(name, argument)
  out, err, status = Open3.capture3("python3", File.join(__dir__, "peers", "arrays.py"), argument)
  puts "#{name} is missing or failed: #{err.lines.last}" unless status.success?
  out.lines.map(&:split).map { |key, time| [key.to_sym, Float(time), name] }
rescue Errno::ENOENT
  puts "#{name} is missing: there is no python3"
  []
end

def duration(time) = time < 5e-5 ? format("%.2f µs", time * 1e6) : format("%.3f ms", time * 1e3)

def normal(*shape) = DeviceArray.rand_norm(*shape, dtype: :float32)

a, b, c = Array.new(3) { normal(SIZE) }
square = a.reshape_view(8192, 8192)
left, right = Array.new(2) { normal(SIDE, SIDE) }
x, y = Array.new(2) { normal(1024) }

expression = seconds { ((a * b) + (c.sin * 2)).evaluate }
rows = [
  [:expression, "`a * b + c.sin * 2`", 0.5, expression],
  [:fused, "the same, against `cupy.fuse`", 1, expression],
  [:distance, "`((a - b) ** 2).sum`", 0.5, seconds { ((a - b)**2).sum }],
  [:sum, "`sum`", 1.15, seconds { a.sum }],
  [:columns, "`sum(axis: 0)`, 8192 square", 1.15, seconds { square.sum(axis: 0).evaluate }],
  [:rows, "`sum(axis: 1)`, 8192 square", 1.15, seconds { square.sum(axis: 1).evaluate }],
  [:cumsum, "`cumsum`", 1.15, seconds { a.cumsum.evaluate }],
  [:normal, "`rand_norm`", 1.15, seconds { normal(SIZE).evaluate }],
  [:sort, "`sort`", 1.5, seconds(5) { a.sort.evaluate }],
  [:dot, "`dot`, 4096 square, without TF32", 1.05, seconds(5) { left.dot(right).evaluate }],
  [:small, "`a + b` on 1,024 elements, evaluated", 1, seconds(5000) { (x + y).evaluate }]
]

peers = (peer("CuPy", "cupy") + peer("PyTorch", "torch")).group_by(&:first)
Bench.heading "Work", "Ours", "Faster peer", "Ours / peer", "Target"
rows.each do |key, work, target, ours|
  _, theirs, name = peers[key]&.min_by { |timing| timing[1] }
  comparison = theirs ? "#{duration(theirs)} (#{name}) | #{format("%.2f", ours / theirs)}" : "missing | "
  puts "| #{work} | #{duration(ours)} | #{comparison} | at most #{target} |"
end
