# frozen_string_literal: true

require_relative "helper"

# CUDA C gives what plain Ruby gives, however it is compiled.
class PtxKernelsTest < Minitest::Test
  include PtxHelper

  ACKERMANN = lambda { |m, k|
    if m.zero?
      k + 1
    else
      ACKERMANN[m - 1, k.zero? ? 1 : ACKERMANN[m, k - 1]]
    end
  }

  LANGUAGE = {
    function_pointers: ->(x, i, _) { [x * x, -x, ACKERMANN[x & 1, x & 3]][i % 3] },
    virtual_calls: ->(x, *) { x.odd? ? x * x : 2 * x },
    structs: ->(x, i, _) { (2 * x) + (i % 3 == 2 ? 97 : -3) },
    generic_pointers: ->(_, i, all) { [i + 1, i + 2, 12, 10, 70, all[0] + all[1]][i % 6] },
    collatz: ->(x, *) { Enumerator.produce(x.abs + 1) { |y| y.even? ? y / 2 : (3 * y) + 1 }.find_index(1) },
    linked_list: ->(x, i, _) { (0..i % 4).sum { |k| x + k } }
  }.freeze

  SUMS = %w[sum_by_tree sum_by_volatile_warp sum_by_syncwarp sum_by_divergent_shuffles sum_by_shared_lock
            sum_by_global_lock sum_by_last_thread sum_by_producers_and_consumers sum_by_chain_of_blocks
            sum_by_neighbouring_bytes sum_after_early_exits].freeze

  BUILDS.each_key do |build|
    LANGUAGE.each do |name, reference|
      define_method("test_#{name}_#{build}") do
        values = random_ints(211)
        out = zeros(211)
        kernel("language.cu", name.to_s, build).call(ints(values), out, 211, grid: 3, block: 77)
        assert_equal values.each_with_index.map { |x, i| reference.call(x, i, values) }, out.to_a
      end
    end

    SUMS.each do |name|
      define_method("test_#{name}_#{build}") do
        cpu_only "a GPU need not keep lanes in step" if name == "sum_by_volatile_warp"
        values, out = cooperate(name, build)
        assert_equal values.sum, out.first
      end
    end

    define_method("test_bitonic_sort_#{build}") do
      values, out = cooperate("bitonic_sort", build)
      assert_equal values.each_slice(128).flat_map(&:sort), out
    end

    define_method("test_votes_and_matches_#{build}") do
      values, out = cooperate("count_alike", build)
      alike = values.each_slice(32).flat_map { |warp| warp.map { |x| warp.count { |y| y.abs % 5 == x.abs % 5 } } }
      odd = values.each_slice(128).flat_map { |block| [block.count(&:odd?)] * 128 }
      assert_equal odd.zip(alike).map { |high, low| (1000 * high) + low }, out
    end

    define_method("test_tiled_matrix_product_#{build}") do
      a, b = Array.new(2) { Array.new(37) { Array.new(37) { rng.rand(-9..9) } } }
      out = zeros(37 * 37, :float32)
      inputs = [a, b].map { |matrix| DeviceArray.from(matrix, dtype: :float32) }
      kernel("matmul.cu", "matmul", build).call(*inputs, out, 37, grid: [3, 3], block: [16, 16])
      assert_equal a.product(b.transpose).map { |row, column| row.zip(column).sum { |x, y| x * y } }, out.to_a
    end

    define_method("test_maths_library_#{build}") do
      assert_maths "maths<float>", :float32, build, build == :fast_math ? 2e-5 : 1e-6
      assert_maths "maths<double>", :float64, build, 2e-15
    end
  end

  def test_sine_of_huge_numbers
    values = Array.new(64) { |power| (1 + rng.rand) * (2.0**(15 * power)) }
    out = zeros(11 * 64, :float64)
    kernel("language.cu", "maths<double>").call(DeviceArray.from(values), out, 64, threads: 64)
    values.zip(out.to_a.each_slice(11)) { |x, (sine, *)| assert_in_delta Math.sin(x), sine, 1e-15 }
  end

  def test_half_precision_from_the_toolkits_header
    source = <<~CUDA
      #include <cuda_fp16.h>
      extern "C" __global__ void k(const int* in, int* out) {
        __half2 x = __floats2half2_rn(in[threadIdx.x], 0.5f), y = __hfma2(x, x, __lowhigh2highlow(x));
        out[threadIdx.x] = 4 * (__low2float(y) + __half2float(__high2half(y)));
      }
    CUDA
    out = zeros(41)
    CUModule.compile(source).function("k").call(ints([*-20..20]), out, grid: 1, block: 41)
    assert_equal (-20..20).map { |x| (4 * x * x) + (4 * x) + 3 }, out.to_a
  end

  def test_ptx_of_the_first_compilers
    values = random_ints(96)
    out = zeros(3, :float32)
    sum = CUModule.new.load(fixture("ptx", "sm10.ptx")).function("sum")
    sum.call(DeviceArray.from(values, dtype: :float32), out, grid: 3, block: 32)
    assert_equal values.each_slice(32).map { |warp| (2 * warp.sum) + 1 }, out.to_a
  end

  def test_the_order_of_atomics_repeats
    cpu_only "a GPU orders its warps as it likes"
    source = "__global__ void k(int* out) { for (int k = 0; k < 300; k++) out[1 + atomicAdd(out, 1)] = threadIdx.x; }"
    tickets = CUModule.compile(source).function("k")
    runs = Array.new(2) { zeros(1 + (300 * 512)).tap { |out| tickets.call(out, grid: 2, block: 256) }.to_a }
    assert_equal(*runs)
    assert_equal [600], runs.first.drop(1).tally.values.uniq
  end

  private

  def cooperate(name, build)
    values = random_ints(3 * 128)
    out = zeros(values.size)
    kernel("cooperation.cu", name, build).call(ints(values), out, grid: 3, block: 128, shared: 512)
    [values, out.to_a]
  end

  def assert_maths(name, dtype, build, tolerance)
    input = DeviceArray.from(Array.new(50) { rng.rand(0.01..9.0) }, dtype:)
    out = zeros(11 * 50, dtype)
    kernel("language.cu", name, build).call(input, out, 50, threads: 50)
    expected = input.to_a.flat_map do |x|
      %i[sin cos exp log sqrt atan tanh erf cbrt].map { |function| Math.send(function, x) } + [x**1.5, 1 / x]
    end
    expected.zip(out.to_a) { |want, got| assert_in_delta want, got, tolerance * [want.abs, 1].max }
  end
end
