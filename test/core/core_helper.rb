# frozen_string_literal: true

require "test_helper"
require "sgc/cu"

# Kernels and shortcuts for the tests of the core.
module CoreHelper
  include SGC::CU

  SOURCE = <<~CUDA
    __global__ void saxpy(float a, const float* x, float* y, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] += a * x[i];
    }
    __global__ void add(int* x, int amount, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) x[i] += amount;
    }
    __global__ void copy(int* to, const int* from, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) to[i] = from[i];
    }
    // Ends when the host sets the flag, or after some seconds at the latest.
    __global__ void gate(volatile int* flag, int turns) {
      for (int turn = 0; turn < turns && !*flag; turn++) {}
    }
  CUDA

  # Compiled once for each context.
  def self.kernels
    @kernels = CUModule.compile(SOURCE) unless @kernels&.context&.alive?
    @kernels
  rescue CUInvalidContextError
    @kernels = CUModule.compile(SOURCE)
  end

  def kernel(name) = CoreHelper.kernels.function(name)
  def compile(source, name, **options) = CUModule.compile(source, **options).function(name)
  def random_ints(count) = Array.new(count) { rng.rand(-1_000_000..1_000_000) }
  def ints(values) = DeviceArray.from(values, dtype: :int32)

  def read(source, bytes, **options) = CUMemory.transfer(from: source, to: "\0".b * bytes, **options)

  # Keeps a stream busy during the block. Load kernels beforehand: on a GPU, loading code waits for running kernels.
  def while_busy(stream = nil)
    flag = Int32Buffer.new(1, page_locked: true)
    kernel("gate").call(flag, gpu? ? 4_000_000 : 200_000_000, threads: 1, stream:)
    yield
  ensure
    flag[0] = 1
  end

  def collect_everything
    GC.start
    GC.compact
  end

  # A program for `in_process` or `run_ruby`, with these kernels as `kernels`.
  def program(body)
    <<~RUBY + body
      require "sgc/cu"
      include SGC::CU
      def kernels = @kernels ||= CUModule.compile(#{SOURCE.dump})
    RUBY
  end
end
