# frozen_string_literal: true

# Transforms, decompositions and selections: ruby -Ilib bench/science.rb [PATTERN]
#
# The peers are CuPy and PyTorch on a GPU, and NumPy with none. They are given the same arrays, and must give the same
# results. A warm figure is the median of calls that are each waited for: at least three, and as many as 0.3 s allows.
# Each side makes its first calls in one process, in this order, so the first to need a library pays for loading it.

require "open3"
require "tmpdir"
require "rubycu"
require_relative "helper"
include SGC::CU

Linalg = SGC::Linalg
GPU = SGC.gpu?
SIDE = GPU ? 2048 : 1024
LONG = GPU ? 2**24 : 2**20

# `peer` is Python, in which the inputs are a, b and c. The first of its results is compared.
Work = Struct.new(:title, :target, :inputs, :peer, :ours)

def normal(*shape, dtype: :float32) = DeviceArray.rand_norm(*shape, dtype:)
def complex(*shape, dtype: :float32) = DeviceArray.complex(normal(*shape, dtype:), normal(*shape, dtype:))
def integers(count, high) = DeviceArray.rand_int(count, high:, dtype: :int64)

def definite(side, dtype)
  root = normal(side, side, dtype:)
  (root.dot(root.transpose) / side) + DeviceArray.eye(side, dtype:)
end

def numpy_work(title, peer, inputs, &ours) = Work.new(title, GPU ? 1.1 : 1.5, inputs, "xp.#{peer}", ours)
def torch_work(title, peer, inputs, &ours) = Work.new(title, 1.2, inputs, "torch.#{peer}", ours)

def transforms
  [numpy_work("`fft` of #{LONG} complex64", "fft.fft(a)", -> { [complex(LONG)] }, &:fft),
   numpy_work("`ifft` of #{LONG} complex128", "fft.ifft(a)", -> { [complex(LONG, dtype: :float64)] }, &:ifft),
   numpy_work("`fft` of 1000003 complex64, a prime", "fft.fft(a)", -> { [complex(1_000_003)] }, &:fft),
   numpy_work("`rfft` of #{SIDE * 2} rows of 1000 float32", "fft.rfft(a)", -> { [normal(SIDE * 2, 1000)] }, &:rfft),
   numpy_work("`fft2` of complex64, #{SIDE} square", "fft.fft2(a)", -> { [complex(SIDE, SIDE)] }, &:fft2),
   numpy_work("`rfft2` and back, #{SIDE} square", "fft.irfft2(xp.fft.rfft2(a))", -> { [normal(SIDE, SIDE)] }) do |a|
     a.rfft2.irfft2
   end]
end

def decompositions(dtype)
  of = "of #{dtype}, #{SIDE} square"
  matrix = -> { [definite(SIDE, dtype)] }
  system = -> { [definite(SIDE, dtype), normal(SIDE, dtype:)] }
  general = -> { [normal(1024, 1024, dtype:)] }
  [numpy_work("`solve` #{of}", "linalg.solve(a, b)", system, &Linalg.method(:solve)),
   numpy_work("`cholesky` #{of}", "linalg.cholesky(a)", matrix) { Linalg.cholesky(_1) },
   numpy_work("`eigh` #{of}", "linalg.eigh(a)", matrix) { Linalg.eigh(_1) },
   numpy_work("`svd` of #{dtype}, 1024 square", "linalg.svd(a)[1]", general) { Linalg.svd(_1)[1] }]
end

def batches
  matrices = -> { [normal(10_000, 8, 8) + (DeviceArray.eye(8, dtype: :float32) * 8), normal(10_000, 8, 1)] }
  [numpy_work("`solve` of 10000 float32 systems of 8", "linalg.solve(a, b)", matrices, &Linalg.method(:solve))]
end

def selections
  scattering = ->(bins) { -> { [DeviceArray.zeros(bins, dtype: :float32), integers(LONG, bins), normal(LONG)] } }
  rows = -> { [DeviceArray.zeros(10_000, 128, dtype: :float32), integers(2**18, 10_000), normal(2**18, 128)] }
  scatter = ->(totals, places, values) { totals.dup.scatter_add(places, values) }
  [torch_work("`top_k(100)` of #{LONG} float32", "topk(a, 100)", -> { [normal(LONG)] }) { _1.top_k(100) },
   torch_work("`top_k(10)` of 4096 rows of 4096", "topk(a, 10)", -> { [normal(4096, 4096)] }) { _1.top_k(10) },
   torch_work("`top_k(50)` of 64 rows of 50257", "topk(a, 50)", -> { [normal(64, 50_257)] }) { _1.top_k(50) },
   torch_work("`scatter_add` of #{LONG} into 100", "scatter_add(a, 0, b, c)", scattering[100], &scatter),
   torch_work("`scatter_add` of #{LONG} into 1000000", "scatter_add(a, 0, b, c)", scattering[10**6], &scatter),
   torch_work("`scatter_add` of 262144 rows of 128", "index_add(a, 0, b, c)", rows, &scatter),
   torch_work("`unique` of #{LONG} int64 below 1000000", "unique(a)", -> { [integers(LONG, 10**6)] }, &:unique),
   torch_work("`unique` of #{LONG} float32", "unique(a)", -> { [normal(LONG)] }, &:unique)]
end

# The seconds of the first call and of a warm one, and the root mean square of the first result.
def measured(work, inputs)
  results = nil
  once = lambda do
    Bench.seconds do
      results = [work.ours.call(*inputs)].flatten.each(&:evaluate)
      CUContext.synchronize
    end
  end
  CUContext.synchronize
  first = once.call
  # Until its programs have been compiled in the background, a GPU interprets them.
  settling = GPU ? 0.6 : 0
  settling -= once.call while settling.positive?
  warm = []
  warm << once.call while warm.size < 3 || warm.sum < 0.3
  [first, Bench.median(warm), Math.sqrt(results.first.abs.cast(:float64).square.mean)]
end

def report(title, target, ours, theirs)
  abort "#{title} gave #{ours.last}, and its peer #{theirs.last}" if (ours.last - theirs.last).abs > 2e-3 * theirs.last
  warm, first = [1, 0].map { |column| [ours, theirs].map { Bench.duration(_1[column]) } }
  Bench.row title, *warm, format("%.2f", ours[1] / theirs[1]), "at most #{target}", *first
end

def last_figures(env, *command)
  out, err, status = Open3.capture3(env, *command)
  abort "#{command.join(" ")} failed:\n#{out}#{err}" unless status.success? && !out.include?("ERROR")
  out.lines.grep(/minilm/).last.split.last(3).map(&:to_f)
end

# As in bench/workloads.rb, the first call has an empty cache, and the warm ones come from a second process.
def report_minilm(cache)
  theirs = last_figures({}, "python3", "#{__dir__}/peers/workloads.py", "torch", "minilm_encoder")
  env = { "MINILM_DTYPE" => "float16", "SGC_CACHE_DIR" => cache }
  cold, warm = Array.new(2) { last_figures(env, *Bench::RUBY, "#{__dir__}/workloads/programs.rb", "minilm") }
  report("MiniLM in float16, against `nn.TransformerEncoder`", 1, [cold.first, *warm.drop(1)], theirs)
end

$stdout.sync = true
DeviceArray.srand(1)
pattern = Regexp.new(ARGV.fetch(0, ""))
works = [*transforms, *decompositions(:float32), *decompositions(:float64), *batches, *(selections if GPU)]
Bench.heading "Work", "Warm", "Peer, warm", "Ratio", "Target", "First call", "Peer, first call"
Dir.mktmpdir do |folder|
  IO.popen(["python3", "#{__dir__}/peers/science.py", GPU ? "gpu" : "host"], "r+") do |python|
    works.select { pattern.match?(_1.title) }.each do |work|
      inputs = work.inputs.call.each(&:evaluate)
      DeviceArray.save_npz("#{folder}/inputs.npz", %w[a b c].first(inputs.size).zip(inputs).to_h)
      python.puts "#{folder}/inputs.npz", work.peer
      theirs = python.readline.split.map(&:to_f)
      report(work.title, work.target, measured(work, inputs), theirs)
    end
  end
  report_minilm("#{folder}/cache") if GPU && pattern.match?("MiniLM")
end
