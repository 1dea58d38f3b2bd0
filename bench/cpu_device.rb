# frozen_string_literal: true

# Four kernels on the CPU device: on one core and on all, with and without the checks for races.
#
# BASELINE names the lib folder of another build, such as the last release's, to run in turns with this one.
# Settings are read once in a process, so each is measured in a child.
require "etc"
require "json"
require "tmpdir"
require_relative "helper"

COUNT = 1 << 22
SIDE = 512
NAMES = ["saxpy", "Block reduction", "Tiled product", "Mandelbrot"].freeze

def kernel(path, name) = CUModule.compile_file(File.expand_path(path, __dir__)).function(name)
def random(*shape) = DeviceArray.rand(*shape, dtype: :float32).evaluate
def near?(ours, reference) = (ours - reference).abs.max <= 1e-3 * reference.abs.max

# Each of these gives a launch, and a check of its first result.
def saxpy
  kernel = kernel("peers/cpu_device.cu", "saxpy")
  x, y = Array.new(2) { random(COUNT) }
  expected = ((2 * x) + y).evaluate
  [-> { kernel.call(2, x, y, COUNT, grid: COUNT / 256, block: 256) }, -> { near?(y, expected) }]
end

def reduction
  kernel = kernel("peers/cpu_device.cu", "reduce")
  values = random(COUNT)
  total = DeviceArray.zeros(1, dtype: :float32).evaluate
  [-> { kernel.call(values, total, COUNT, grid: COUNT / 256, block: 256) },
   -> { (total[0] / values.sum).between?(0.999, 1.001) }]
end

def product
  kernel = kernel("../test/fixtures/ptx/matmul.cu", "matmul")
  a, b, c = Array.new(3) { random(SIDE, SIDE) }
  [-> { kernel.call(a, b, c, SIDE, grid: [SIDE / 16] * 2, block: [16, 16]) }, -> { near?(c, a.dot(b)) }]
end

# The set's area is about 1.5, of the 9 that are drawn.
def mandelbrot
  kernel = kernel("peers/cpu_device.cu", "mandelbrot")
  counts = DeviceArray.zeros(1024, 1024, dtype: :int32).evaluate
  [-> { kernel.call(counts, 1024, 256, grid: [64, 64], block: [16, 16]) },
   -> { (9.0 * counts.eq(256).count_true / counts.size).between?(1.5, 1.56) }]
end

# The first time of each kernel, and the median of five more.
def measure
  [saxpy, reduction, product, mandelbrot].map do |launch, check|
    CUContext.synchronize
    first = Bench.seconds { launch.call.then { CUContext.synchronize } }
    abort "A result is wrong." unless check.call
    [Bench.seconds_each(1, 5, &launch), first]
  end
end

def in_child(races, threads, lib = File.expand_path("../lib", __dir__))
  environment = { "SGC_DEVICE" => "cpu", "SGC_CPU_RACE_CHECK" => races.to_s, "SGC_CPU_THREADS" => threads.to_s }
  JSON.parse(IO.popen([environment, RbConfig.ruby, "-I", lib, __FILE__, "measure"], &:read))
end

def saxpy_in_c(*options)
  Dir.mktmpdir do |folder|
    system("gcc", "-O2", *options, "-o", "#{folder}/saxpy", "#{__dir__}/peers/saxpy.c", exception: true)
    Bench.median(Array.new(3) { Float(IO.popen(["#{folder}/saxpy"], &:read)) })
  end
end

def ratios(title, slower, faster)
  each = slower.zip(faster).map { |(one, _), (other, _)| one / other }
  Bench.row(title, *[*each, each.reduce(:*)**0.25].map { format("%.1f", _1) })
end

if ARGV == ["measure"]
  require "rubycu"
  include SGC::CU
  print JSON.generate(measure)
else
  cores = Etc.nprocessors
  settings = { "Memory checks, 1 core" => [0, 1], "Memory checks, #{cores} cores" => [0, cores],
               "Every check, 1 core" => [1, 1], "Every check, #{cores} cores" => [1, cores] }
  ENV.fetch("BASELINE", nil)&.then do |lib|
    settings.update("Baseline, memory checks" => [0, 1, lib], "Baseline, every check" => [1, 1, lib])
  end
  rounds = Array.new(3) { settings.values.map { in_child(*_1) } }
  times = rounds.transpose.map { |runs| runs.transpose.map { Bench.median(_1) } }
  Bench.heading("Time, and that of the first call", *NAMES, "Geometric mean")
  settings.keys.zip(times) do |title, row|
    Bench.row(title, *row.map { |warm, first| "#{Bench.duration(warm)} (#{Bench.duration(first)})" }, "")
  end
  ratios("Speed of #{cores} cores over 1, memory checks", times[0], times[1])
  ratios("The same, every check", times[2], times[3])
  crowd = Array.new(cores) { Thread.new { in_child(0, 1) } }.map(&:value).transpose.map { Bench.median(_1) }
  ratios("The most that the machine gives: #{cores} processes at once", times[0], crowd.map { |warm, _| warm / cores })
  ratios("Speed over the baseline: memory checks, 1 core", times[4], times[0]) if times[4]
  ratios("Speed over the baseline: every check, #{cores} cores", times[5], times[3]) if times[5]
  puts
  Bench.heading("saxpy by gcc -O2", "Time", "Ours on #{cores} cores / gcc")
  { "With restrict and a constant length" => [], "Without them" => ["-DPLAIN"] }.each do |title, options|
    in_c = saxpy_in_c(*options)
    Bench.row(title, Bench.duration(in_c), (times[1][0][0] / in_c).round(1))
  end
end
