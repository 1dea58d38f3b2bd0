# frozen_string_literal: true

require_relative "science_helper"

class ComplexTest < ScienceTest
  COMPLEX = %i[complex64 complex128].freeze
  FUNCTIONS = %w[sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh square reciprocal abs conj real
                 imag
                 angle rint asin acos atan asinh acosh atanh].freeze

  def test_arithmetic_with_arrays_and_numbers_on_either_side
    COMPLEX.product(%w[+ - * / **]) do |dtype, operator|
      a = sample(3, 7, dtype:)
      { b: sample(7, dtype:), c: sample(3, 1, dtype: :float32) }.each do |name, other|
        results = [a.send(operator, other), other.send(operator, a)]
        assert_numpy "a #{operator} #{name}, #{name} #{operator} a", results, 5, a:, name => other
      end
      { "3" => 3, "(-2)" => -2, "0.5" => 0.5, "(1-2j)" => Complex(1, -2) }.each do |text, number|
        results = [a.send(operator, number), number.send(operator, a)]
        assert_numpy "a #{operator} #{text}, #{text} #{operator} a", results, 5, a: a
        assert_equal [dtype] * 2, results.map(&:dtype)
      end
    end
  end

  def test_functions
    COMPLEX.product(FUNCTIONS) do |dtype, name|
      a = sample(37, dtype:)
      assert_numpy "np.#{name.sub(/\Aa(?=sin|cos|tan)/, "arc")}(a)", a.send(name), a:
    end
  end

  def test_zeros_cuts_and_extremes
    parts = [0.0, -0.0, 0.5, -3.0, 3.0]
    a = array(parts.product(parts).map { Complex(*_1) })
    %w[sqrt log asin acos acosh atanh].each { assert_numpy "np.#{_1.sub(/\Aa/, "arc")}(a)", a.send(_1), a: }
    assert_numpy "a ** 0, a ** 2.5, a ** 1.0", [a**0, a**2.5, a**1.0], a: a
    huge = array([Complex(1e300, 1e300)])
    assert_equal [[1], [1], [Complex(INF, 0)]],
                 [huge / huge.dup, array([Complex(900, 0)]).tanh, array([Complex(900, 0)]).exp].map(&:to_a)
    assert_equal [Complex(-7, 24)], (array([Complex(2, 1)])**4).to_a
  end

  def test_tests_and_choices
    a = array([Complex(1, 2), Complex(NAN, 0), Complex(0, INF), 0])
    b = array([Complex(1, 2), 1, Complex(0, 2), 0])
    assert_numpy "a == b, a != b, np.isnan(a), np.isinf(a), np.isfinite(a), b.astype(bool), np.where(a == b, b, 7)",
                 [a.eq(b), a.ne(b), a.isnan, a.isinf, a.isfinite, b.cast(:bool), a.eq(b).where(b, 7)], a:, b:
  end

  def test_reductions_and_scans
    COMPLEX.product([[5, 1, 6], [2, 0, 3]], [0, 1, 2, nil]) do |dtype, shape, axis|
      a = sample(*shape, dtype:)
      along = axis || "None"
      results = [a.sum(axis:), a.prod(axis:), a.cumsum(axis:).flatten, a.cumprod(axis:).flatten]
      assert_numpy "a.sum(#{along}), a.prod(#{along}), a.cumsum(#{along}).ravel(), a.cumprod(#{along}).ravel()",
                   results, a: a
      assert_numpy "a.mean(#{along}), a.std(#{along})", [a.mean(axis:), a.stddev(axis:, ddof: 0)], a: a unless a.empty?
    end
    a = with_nans(sample(40, dtype: :complex128))
    assert_numpy "np.nansum(a), np.nanmean(a), np.nanvar(a, ddof=1)", %i[sum mean var].map { a.send(_1, nan: true) }, a:
  end

  def test_products
    shapes = [[[5, 7], [7, 3]], [[7], [7]], [[2, 5, 7], [7]], [[7], [2, 7, 3]], [[2, 1, 3, 4], [3, 4, 2]],
              [[2, 0], [0, 2]]]
    shapes.product([%i[complex64 complex64], %i[complex128 float32], %i[int32 complex64]]) do |(left, right),
    (first, second)|
      a = sample(*left, dtype: first)
      b = sample(*right, dtype: second)
      assert_numpy "a @ b", a.dot(b), a:, b:
    end
  end

  def test_indexing_and_writing
    a = sample(6, 5, dtype: :complex128)
    assert_numpy "a[[4, 0], ::-2], a[a.real > 0], a[2, 3], np.concatenate([a, a.real])",
                 [a[[4, 0], -1.step(0, -2)], a[a.real.gt(0)], a[2, 3], a.concatenate(a.real)], a: a
    expected = a.to_a
    doubled = a * 2
    a[1.., 1..] = a[...-1, ...-1]
    a[[0, 0], 0] = [1, Complex(0, 9)]
    a[a.imag > 8] = Complex(5, 5)
    shifted = expected.each_cons(2).map { |above, row| [row.first, *above[...-1]] }
    assert_equal [[Complex(5, 5), *expected.first.drop(1)], *shifted], a.to_a
    assert_equal expected.map { |row| row.map { _1 * 2 } }, doubled.to_a
    assert_equal expected[3][1] * Complex(0, 2), (array(expected) * Complex(0, 2))[3, 1]
  end

  def test_a_formula_is_one_launch_and_a_loop_settles
    a, b = Array.new(2) { sample(50, dtype: :complex64).dup.evaluate }
    assert_equal(1, launches { ((a * b.conj) + 1).exp / b })
    c = (a * 0.1).evaluate
    z = c
    profile = SGC.profile { 60.times { z = (z * z) + c }.then { z } }
    assert_operator profile.launches.size, :<, 30
    assert_all_close(c.to_a.map { |point| 60.times.reduce(point) { |one, _| (one * one) + point } }, z, 1e-3)
  end

  def test_promotion
    { %i[complex64 float64] => :complex128, %i[complex64 int64] => :complex64, %i[complex64 bfloat16] => :complex64,
      %i[complex128 bool] => :complex128 }.each do |dtypes, expected|
      assert_equal expected, dtypes.map { DeviceArray.ones(1, dtype: _1) }.reduce(:*).dtype
    end
    assert_equal(%i[complex64 complex128], %i[float16 int8].map { (DeviceArray.ones(1, dtype: _1) * 1i).dtype })
    assert_equal [Complex(1, 3), Complex(2, 3)], DeviceArray.complex([1, 2], 3).to_a
  end

  def test_no_imaginary_part_is_dropped_in_silence
    z = array([1i, 2])
    reals = DeviceArray.zeros(2)
    [-> { z.cast(:float64) }, -> { reals.store(z) }, -> { reals[0] = 1i }, -> { reals.scatter_add([0, 1], z) },
     -> { z < 1 },
     -> { z.max }, -> { z.sort }, -> { z.top_k(1) }, -> { z % 2 }, -> { z.erf }, -> { z.map("x") }, -> { z.median },
     -> { z.unique }, -> { z.histogram }, -> { z.softmax }, -> { z.relu }, -> { array([1i], :float32) },
     -> { array([0, 1]).bincount(z) }, -> { z.searchsorted(1) }, -> { z & 1 }].each do |misuse|
      assert_raises_with(TypeError, /real|omplex/, &misuse)
    end
    assert_equal [0, 0], reals.to_a
  end

  def test_kernels_take_complex_arrays_and_numbers
    code = CUModule.compile(<<~CUDA)
      #include <cuda/std/complex>
      __global__ void turn(cuda::std::complex<float>* z, cuda::std::complex<float> by) { z[threadIdx.x] *= by; }
      __global__ void shift(double2* z, double2 by) { z[threadIdx.x].x += by.x, z[threadIdx.x].y += by.y; }
    CUDA
    single, double = COMPLEX.map { array([Complex(1, 2), 3], _1) }
    code.function("turn").call(single, 2i, block: 2)
    code.function("shift").call(double, Complex(0.5, 1), block: 2)
    assert_equal [[Complex(-4, 2), Complex(0, 6)], [Complex(1.5, 3), Complex(3.5, 1)]], [single.to_a, double.to_a]
    assert_raises_with(TypeError, /complex64/, /complex128/) { code.function("turn").call(double, 2i, block: 1) }
    assert_raises_with(TypeError, /Complex/) { code.function("shift").call(double, :x, block: 1) }
  end
end
