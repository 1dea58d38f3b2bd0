# frozen_string_literal: true

require_relative "core_helper"

class LaunchTest < Minitest::Test
  include CoreHelper

  def shape_of(**options)
    @shape ||= compile(<<~CUDA, "shape")
      __global__ void shape(int* out) {
        int sides[] = {(int)gridDim.x, (int)gridDim.y, (int)gridDim.z, (int)blockDim.x, (int)blockDim.y, (int)blockDim.z};
        for (int i = 0; i < 6; i++) out[i] = sides[i];
      }
    CUDA
    ints([0] * 6).tap { @shape.call(_1, **options) }.to_a
  end

  def test_grid_and_block_take_up_to_three_sides
    assert_equal [3, 1, 1, 5, 1, 1], shape_of(grid: 3, block: 5)
    assert_equal [2, 3, 4, 5, 6, 1], shape_of(grid: [2, 3, 4], block: [5, 6])
  end

  def test_threads_are_covered
    assert_equal [4, 1, 1, 256, 1, 1], shape_of(threads: 1000)
    assert_equal [10, 1, 1, 100, 1, 1], shape_of(threads: 1000, block: 100)
    assert_equal [2, 3, 1, 32, 8, 1], shape_of(threads: [33, 17])
    assert_equal [0] * 6, shape_of(threads: 0)
  end

  def test_threads_respect_launch_bounds
    out = ints([0])
    compile("__global__ void __launch_bounds__(48) count(int* n) { atomicAdd(n, 1); }", "count").call(out, threads: 100)
    assert_equal [144], out.to_a
  end

  def test_impossible_shapes_say_why
    assert_raises_with(ArgumentError, /threads:/) { shape_of }
    assert_raises_with(ArgumentError, /not both/) { shape_of(grid: 1, threads: 1) }
    assert_raises(ArgumentError) { shape_of(grid: [1] * 4, block: 1) }
    assert_raises(ArgumentError) { shape_of(threads: -1) }
    assert_raises(TypeError) { shape_of(threads: 1.5) }
    assert_raises(TypeError) { shape_of(threads: 1, stream: :fast) }
    assert_raises_with(ArgumentError, /:thread\b/, /:threads/) { shape_of(threads: 1, thread: 1) }
    assert_raises(RangeError) { shape_of(threads: 2**62) }
    assert_raises_with(CUInvalidValueError, /shape/, /1024/) { shape_of(grid: 1, block: 2048) }
    assert_raises_with(CUInvalidValueError, /at least 1/) { shape_of(grid: 0, block: 1) }
  end

  def test_dynamic_shared_memory_above_48_kb
    reverse = compile(<<~CUDA, "reverse")
      __global__ void reverse(int* x, int n) {
        extern __shared__ int held[];
        for (int i = threadIdx.x; i < n; i += blockDim.x) held[i] = x[i];
        __syncthreads();
        for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = held[n - 1 - i];
      }
    CUDA
    values = random_ints(15_001)
    x = ints(values)
    reverse.call(x, values.size, block: 128, shared: x.bytesize)
    assert_equal values.reverse, x.to_a
    assert_raises_with(CUInvalidValueError, /at most \d+/) { reverse.call(x, 1, block: 1, shared: 1 << 20) }
  end

  def test_occupancy_falls_with_larger_blocks_and_shared_memory
    add = kernel("add")
    most = CUDevice.get(0).attribute(:MAX_THREADS_PER_MULTIPROCESSOR)
    assert_equal most / 256, add.occupancy(block: 256)
    assert_operator add.occupancy(block: 64, shared: 40_000), :<, add.occupancy(block: 64)
    assert_equal most, add.occupancy(block: add.best_block_size) * add.best_block_size
  end

  def test_cooperative_blocks_can_wait_for_each_other
    rotate = compile(<<~CUDA, "rotate")
      __global__ void rotate(volatile int* x, int* arrived) {
        int next = x[(blockIdx.x + 1) % gridDim.x];
        __threadfence();
        atomicAdd(arrived, 1);
        while (atomicAdd(arrived, 0) < gridDim.x) {}
        x[blockIdx.x] = next;
      }
    CUDA
    blocks = rotate.resident_blocks(block: 1)
    values = random_ints(blocks)
    x = ints(values)
    rotate.call(x, ints([0]), grid: blocks, block: 1, cooperative: true)
    assert_equal values.rotate, x.to_a
    assert_raises_with(CUStandardError, /#{blocks} fit/) do
      rotate.call(x, ints([0]), grid: blocks + 1, block: 1, cooperative: true)
    end
  end

  def test_thousands_of_launches_all_run_in_order
    x = ints([0])
    add = kernel("add")
    3000.times { add.call(x, _1, 1, threads: 1) }
    assert_equal [(0...3000).sum], x.to_a
  end

  def test_a_ranges_value_and_errors_pass_through
    assert_equal 3, NVTX.range("sum\0") { NVTX.range(:inner) { 1 + 2 } }
    assert_raises(ZeroDivisionError) { NVTX.range("fails") { 1 / 0 } }
  end
end
