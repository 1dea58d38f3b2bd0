# frozen_string_literal: true

# Launches, graphs, allocation and copies, against C and CuPy.
#
# A run is a fresh process of ours and of each peer. Each does a piece of work once, which is its first call, and then
# they take turns at it. A figure is the median, over the runs, of each run's median.

require "json"
require "sgc/cu"
require "tmpdir"
require_relative "helper"
include SGC::CU

RUNS = Integer(ENV.fetch("RUNS", 3))
ROUNDS = 7
LARGE = 256 << 20
NODES = 1000

# `peer_work` is the peers' name for it, `repeats` how often a round does it, and each target is a peer with the most of
# its time that ours may take.
Work = Struct.new(:title, :peer_work, :repeats, :targets)
WORKS = {
  call: ["`call`, four arguments", "launch", 20_000, { "C" => 1.15, "CuPy" => 1 }],
  bound: ["The same, bound", "launch", 20_000, { "C" => 1.05 }],
  add: ["`a + b` on 1,024 elements, evaluated", "launch", 20_000, { "C" => 1.5 }],
  graph: ["Replay of a graph of 1,000 kernels", "graph", 20, { "C" => 1.05 }],
  allocate: ["`DeviceArray.empty` and `free`, 4 MiB", "allocate", 20_000, { "C" => nil }],
  locked_up: ["256 MiB page-locked, to the device", "pinned_up", 2, { "C" => 1.03 }],
  locked_down: ["256 MiB page-locked, from the device", "pinned_down", 2, { "C" => 1.03 }],
  string_up: ["256 MiB String, to the device", "pageable_up", 1, { "C" => 0.33, "CuPy" => 0.33 }],
  string_down: ["256 MiB String, from the device", "pageable_down", 1, { "C" => 0.5, "CuPy" => 0.5 }],
  fresh_down: ["256 MiB `to_binary`, into a new String", "fresh_down", 1, { "CuPy" => 0.5 }]
}.transform_values { Work.new(*_1) }.freeze

# Our side. Each method does its work `count` times; the launches are bare loops, as in C.
class Ours
  SAXPY = <<~CUDA
    __global__ void saxpy(float a, const float* x, float* y, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] += a * x[i];
    }
  CUDA

  def initialize
    @saxpy = CUModule.compile(SAXPY).function("saxpy")
    @launcher = @saxpy.bind(threads: 1024)
    @x, @y, x, y = Array.new(4) { DeviceArray.from([0] * 1024, dtype: :float32) }
    @graph = CUGraph.capture { NODES.times { @saxpy.call(2, x, y, 1024, threads: 1024) } }
    @string = Random.new(1).bytes(LARGE)
    @locked = MemoryBuffer.from_binary(@string, page_locked: true)
    # Reading a String leaves its bytes shared, and its next writer would pay for a copy of them.
    @target = "\1".b * LARGE
    @device = DeviceArray.empty(LARGE, dtype: :uint8)
  end

  def call(count)
    saxpy, x, y = @saxpy, @x, @y # rubocop:disable Style/ParallelAssignment
    saxpy.call(2, x, y, 1024, threads: 1024) while (count -= 1) >= 0
  end

  def bound(count)
    launcher, x, y = @launcher, @x, @y # rubocop:disable Style/ParallelAssignment
    launcher.call(2, x, y, 1024) while (count -= 1) >= 0
  end

  def add(count)
    a, b = @x, @y # rubocop:disable Style/ParallelAssignment
    (a + b).evaluate while (count -= 1) >= 0
  end

  def allocate(count)
    DeviceArray.empty(1 << 20, dtype: :float32).free while (count -= 1) >= 0
  end

  def graph(count) = count.times { @graph.launch }
  def locked_up(count) = count.times { CUMemory.transfer(from: @locked, to: @device) }
  def locked_down(count) = count.times { CUMemory.transfer(from: @device, to: @locked) }
  def string_up(count) = count.times { CUMemory.transfer(from: @string, to: @device) }
  def string_down(count) = count.times { CUMemory.transfer(from: @device, to: @target) }
  def fresh_down(count) = count.times { @device.to_binary }

  def seconds_each(name, count)
    GC.start if name == :fresh_down
    Bench.seconds { send(name, count).then { CUContext.synchronize } } / count
  end
end

def ask(peer, work, count)
  peer.puts("#{work} #{count}")
  Float(peer.gets)
end

# Prints the seconds of each work's first call and warm one, for us and for each peer.
def one_run(commands)
  peers = commands.transform_values { IO.popen(_1, "r+") }
  ours = Ours.new
  results = WORKS.to_h do |name, work|
    rivals = peers.slice(*work.targets.keys)
    first, *rounds = [1, *[work.repeats] * ROUNDS].map do |count|
      { "ours" => ours.seconds_each(name, count), **rivals.transform_values { ask(_1, work.peer_work, count) } }
    end
    [name, first.to_h { |side, seconds| [side, [seconds, Bench.median(rounds.map { _1[side] })]] }]
  end
  peers.each_value(&:close)
  puts JSON.generate(results)
end

def peer_commands(folder)
  program = File.join(folder, "kernels")
  built = system("nvcc", "-O3", "-arch=native", "-o", program, File.join(__dir__, "peers/kernels.cu"), "-lcuda")
  cupy = system("python3", "-c", "import cupy", err: File::NULL)
  { "C" => ([program] if built), "CuPy" => (["python3", File.join(__dir__, "peers/kernels.py")] if cupy) }.compact
end

def first_and_warm(runs, side) = runs.map { _1[side] }.transpose.map { Bench.duration(Bench.median(_1)) }

def report(work, runs)
  work.targets.each do |peer, target|
    next Bench.row(work.title, "#{peer} is not installed") unless runs.first.key?(peer)

    ours, theirs = ["ours", peer].map { first_and_warm(runs, _1) }
    ratios = runs.map { _1["ours"].last / _1[peer].last }
    ratio = format("%<median>.2f (%<least>.2f to %<most>.2f)", median: Bench.median(ratios), least: ratios.min,
                                                               most: ratios.max)
    Bench.row(work.title, peer, ours.last, theirs.last, ratio, target || "none", ours.first, theirs.first)
  end
end

if ARGV.first == "run"
  one_run(JSON.parse(ARGV.last))
elsif SGC.gpu?
  runs = Dir.mktmpdir do |folder|
    commands = JSON.generate(peer_commands(folder))
    Array.new(RUNS) { JSON.parse(IO.popen([*Bench::RUBY, __FILE__, "run", commands], &:read)) }
  end
  puts CUDevice.get(0).name, ""
  Bench.heading("Work", "Peer", "Ours, warm", "Peer, warm", "Ours / peer", "At most", "Ours, first", "Peer, first")
  WORKS.each { |name, work| report(work, runs.map { _1[name.to_s] }) }
else
  puts "These figures need a GPU."
end
