# frozen_string_literal: true

# The time from CUDA C to a kernel in a new process: compiled, and from the disk cache.
# The context is made before the clock starts. Each figure is the median of five processes.

require "open3"
require "tmpdir"
require_relative "helper"

RUNS = 5
SAXPY = <<~CUDA
  extern "C" __global__ void k(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
  }
CUDA
SOURCES = {
  "saxpy" => SAXPY,
  "saxpy on `__half`" => "#include <cuda_fp16.h>\n#{SAXPY.gsub("float", "__half")}"
}.freeze

# Prints the milliseconds of the first compile, and of a second one of other text, with NVRTC loaded.
OURS = [*Bench::RUBY, "-rsgc/cu", "-e", <<~'RUBY'].freeze
  SGC::CU::CUMemory.mem_info
  [ARGV[0], "#{ARGV[0]}// #{rand}"].each do |source|
    start = Process.clock_gettime(Process::CLOCK_MONOTONIC, :float_millisecond)
    SGC::CU::CUModule.compile(source).function("k")
    puts Process.clock_gettime(Process::CLOCK_MONOTONIC, :float_millisecond) - start
  end
RUBY

def medians(source, cache)
  times = Array.new(RUNS) do |run|
    out, status = Open3.capture2({ "SGC_CACHE_DIR" => cache.call(run) }, *OURS, source)
    abort "The benchmark's process failed." unless status.success?
    out.split.map(&:to_f)
  end
  times.transpose.map { Bench.median(_1) }
end

Bench.heading("Kernel", "First compile", "With NVRTC loaded", "From the cache", "First / cached", "At least")
SOURCES.each do |name, source|
  Dir.mktmpdir do |dir|
    cold, warm = medians(source, ->(run) { File.join(dir, run.to_s) })
    hit, = medians(source, ->(_) { File.join(dir, "0") })
    Bench.row(name, *[cold, warm, hit].map { Bench.duration(_1 / 1000) }, (cold / hit).round, 10)
  end
end
