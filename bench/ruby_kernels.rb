# frozen_string_literal: true

# The six kernels of examples/ruby_kernels, against hand-written CUDA C and numba-cuda.
#
# A run is a fresh process of ours with an empty cache, and then one of Numba's. Ours takes turns with CUDA C on the
# same data, and their results must agree. A figure is the median, over the runs, of each run's median.

require "json"
require "tmpdir"
require_relative "helper"
Dir[File.expand_path("../examples/ruby_kernels/*.rb", __dir__)].each { require _1 }

RUNS = Integer(ENV.fetch("RUNS", 3))
ROUNDS = 7
TITLES = { saxpy: "saxpy", stencil: "Stencil", product: "Tiled product", reduction: "Reduction", histogram: "Histogram",
           mandelbrot: "Mandelbrot", mandelbrot64: "Mandelbrot in float64" }.freeze
LAUNCHES = { c: "`CUFunction#call`", checked: "A checked Ruby kernel", capturing: "The same, capturing a number",
             numba: "Numba" }.freeze

# The last of the arguments is the result. CUDA C also takes the extents.
Work = Struct.new(:kernel, :function, :arguments, :extents, :shape)

def floats(*shape) = DeviceArray.rand(*shape, dtype: :float32).evaluate
def zeros(*shape, dtype: :float32) = DeviceArray.zeros(*shape, dtype:).evaluate

def plane(dtype, real)
  axes = [[-2.1, 0.7], [-1.2, 1.2]].map { DeviceArray.linspace(*_1, 4096).cast(dtype).evaluate }
  steps = zeros(4096, 4096, dtype: :int32)
  Work.new(MANDELBROT, "mandelbrot<#{real}>", [*axes, 256, steps], [4096] * 2, { threads: [4096] * 2 })
end

def works
  bytes = DeviceArray.rand(2**27, high: 256, dtype: :uint8).evaluate
  strided = { grid: 4096, block: 256 }
  tiled = { threads: [2000] * 2, block: [TILE] * 2 }
  { saxpy: Work.new(SAXPY, "saxpy", [2.0, floats(2**26), floats(2**26)], [2**26], { threads: 2**26 }),
    stencil: Work.new(STENCIL, "stencil", [floats(8192, 8192), zeros(8192, 8192)], [8192] * 2, { threads: [8192] * 2 }),
    product: Work.new(PRODUCT, "product", Array.new(3) { floats(2000, 2000) }, [2000] * 3, tiled),
    reduction: Work.new(REDUCTION, "reduction", [floats(2**26), zeros(1)], [2**26], strided),
    histogram: Work.new(HISTOGRAM, "histogram", [bytes, zeros(256, dtype: :int32)], [2**27], strided),
    mandelbrot: plane(:float32, "float"), mandelbrot64: plane(:float64, "double") }
end

def seconds_each(count)
  CUContext.synchronize
  Bench.seconds { yield(count).then { CUContext.synchronize } } / count
end

# The median seconds of each side, which is given a count of launches.
def in_turns(sides, count)
  rounds = Array.new(ROUNDS) { sides.values.map { seconds_each(count, &_1) } }
  sides.keys.zip(rounds.transpose.map { Bench.median(_1) }).to_h
end

def warm(work, function)
  kernels = { checked: [work.kernel, []], unchecked: [work.kernel.unchecked, []], c: [function, work.extents] }
  sides = kernels.transform_values do |kernel, extents|
    ->(count) { count.times { kernel.call(*work.arguments, *extents, **work.shape) } }
  end
  *ours, theirs = sides.values.map { |side| work.arguments.last.fill(0).tap { side.call(1) }.cast(:float64) }
  abort "#{work.function} differs from CUDA C" if ours.any? { (_1 - theirs).abs.sum > 1e-3 * theirs.abs.sum }
  in_turns(sides, 50)
end

def launches(function)
  x, y = Array.new(2) { floats(1024) }
  a = 2.0
  capturing = SGC.kernel { |from, to| to[thread_index] += a * from[thread_index] }
  in_turns({ checked: ->(count) { SAXPY.call(2.0, x, y, threads: 1024) while (count -= 1) >= 0 },
             capturing: ->(count) { capturing.call(x, y, threads: 1024) while (count -= 1) >= 0 },
             c: ->(count) { function.call(2.0, x, y, 1024, threads: 1024) while (count -= 1) >= 0 } }, 20_000)
end

# Both processes have their data and their context before a first call, and neither has loaded its compiler.
def one_run
  all = works
  firsts = all.transform_values { |work| seconds_each(1) { work.kernel.call(*work.arguments, **work.shape) } }
  path = File.join(__dir__, "peers/ruby_kernels.cu")
  peer = CUModule.compile_file(path, instantiate: all.values.map(&:function).grep(/</))
  results = all.to_h { |name, work| [name, { first: firsts[name], **warm(work, peer.function(work.function)) }] }
  puts JSON.generate(results.merge(launch: launches(peer.function("saxpy"))))
end

def both_runs
  Dir.mktmpdir do |cache|
    env = { "SGC_CACHE_DIR" => cache, "CUDA_CACHE_DISABLE" => "1" }
    commands = [[*Bench::RUBY, __FILE__, "run"], ["python3", File.join(__dir__, "peers/ruby_kernels.py")]]
    ours, numba = commands.map { JSON.parse(IO.popen(env, _1, &:read), symbolize_names: true) }
    ours.to_h { |name, times| [name, times.merge(%i[numba_first numba].zip(numba[name]).to_h)] }
  end
end

def report(runs)
  time = ->(name, side) { Bench.duration(Bench.median(runs.map { _1[name][side] })) }
  ratio = ->(name, side, peer = :c) { Bench.median(runs.map { _1[name][side] / _1[name][peer] }) }
  sides = %i[unchecked checked numba]
  Bench.heading("Kernel", "CUDA C", "Unchecked / C", "Checked / C", "Numba / C", "Ours, first", "Numba, first")
  TITLES.each do |name, title|
    ratios = sides.map { format("%.2f", ratio[name, _1]) }
    Bench.row(title, time[name, :c], *ratios, time[name, :first], time[name, :numba_first])
  end
  means = sides.map { |side| TITLES.keys.first(6).map { ratio[_1, side] }.reduce(:*)**(1.0 / 6) }
  Bench.row("Geometric mean of the first six", "", *means.map { format("%.2f", _1) }, "", "")
  puts
  Bench.heading("A launch", "Time", "Over `CUFunction#call`")
  LAUNCHES.each do |side, title|
    Bench.row(title, time[:launch, side], format("%.2f", ratio[:launch, side]))
  end
end

if ARGV.first == "run"
  one_run
elsif SGC.gpu? && system("python3", "-c", "import numba_cuda", err: File::NULL)
  puts CUDevice.get(0).name, ""
  report(Array.new(RUNS) { both_runs })
else
  puts "These figures need a GPU and numba-cuda."
end
