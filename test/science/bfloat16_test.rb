# frozen_string_literal: true

require_relative "science_helper"

class BFloat16Test < ScienceTest
  # The bits of the nearest bfloat16, by exact arithmetic on those of a float32.
  NEAREST = "((u + 0x7fff + (u >> 16 & 1)) >> 16 << 16).astype(np.uint32).view(np.float32)"

  def rounded(expression, **arrays)
    numpy("(lambda u: #{NEAREST})((#{expression}).view(np.uint32).astype(np.uint64))", **arrays).first
  end

  def test_every_operation_rounds_to_nearest
    a, b = Array.new(2) { sample(301, dtype: :bfloat16) }
    %w[+ - * /].each { assert_equal rounded("a #{_1} b", a:, b:).to_a, a.send(_1, b).to_a }
    singles = sample(500, dtype: :float32) * 1e20
    assert_equal rounded("a", a: singles).to_a, singles.cast(:bfloat16).to_a
  end

  def test_a_double_is_rounded_once_and_special_values_stay
    tie = 1 + (2.0**-8)
    doubles = [tie, tie + (2.0**-40), tie + (2.0**-7), 1e39, -INF, NAN, -0.0, 2.0**-133, (2.0**-134) * (1 + (2.0**-40))]
    expected = [1.0, 1 + (2.0**-7), 1 + (2.0**-6), INF, -INF, NAN, -0.0, 2.0**-133, 2.0**-133]
    [array(doubles, :bfloat16), array(doubles).cast(:bfloat16)].each { assert_same_values expected, _1 }
  end

  def test_reductions_products_and_order
    a = sample(33, 70, dtype: :bfloat16)
    results = [a.sum(axis: 1), a.mean, a.max(axis: 0), a.cumsum(axis: 1), a.dot(a.transpose), a.sort(axis: 1), a.exp]
    assert_numpy "a.sum(1), a.mean(), a.max(0), a.cumsum(1), a @ a.T, np.sort(a), np.exp(a)", results, a: a
    assert_equal [:bfloat16], results.grep(DeviceArray).map(&:dtype).uniq
    assert_equal 4096, DeviceArray.ones(4096, dtype: :bfloat16).sum
    assert_equal :float32, (a + a.cast(:float16)).dtype
  end

  def test_random_numbers_are_those_of_float32_rounded
    singles, narrow = %i[float32 bfloat16].map { DeviceArray.rand_norm(99, dtype: _1, seed: 5) }
    assert_equal singles.cast(:bfloat16).to_a, narrow.to_a
    assert_predicate DeviceArray.rand(2000, dtype: :bfloat16) < 1, :all?
  end

  def test_kernels_take_arrays_and_floats
    scale = CUModule.compile(<<~CUDA).function("scale")
      #include <cuda_bf16.h>
      __global__ void scale(__nv_bfloat16* x, __nv_bfloat16 by) { *x = __bfloat162float(*x) * __bfloat162float(by); }
    CUDA
    a = array([3], :bfloat16)
    [2.5, 0x4000].each { scale.call(a, _1, block: 1) }
    assert_equal [15], a.to_a
    assert_raises_with(TypeError, /bfloat16/, /float16 DeviceArray/) { scale.call(a.cast(:float16), 1.0, block: 1) }
  end
end
