# frozen_string_literal: true

require_relative "array_helper"

class ArrayArithmeticTest < ArrayTest
  def test_promotion_between_arrays
    {
      %i[int32 float32] => :float32, %i[int64 float16] => :float16, %i[float32 float64] => :float64,
      %i[int8 uint8] => :int16, %i[int16 uint32] => :int64, %i[int32 uint32] => :int32, %i[int8 uint64] => :int64,
      %i[uint8 uint32] => :uint32, %i[bool uint8] => :uint8, %i[bool bool] => :int32, %i[int64 uint8] => :int64
    }.each do |pair, dtype|
      a, b = pair.map { |one| DeviceArray.zeros(1, dtype: one) }
      assert_equal [dtype, dtype], [(a + b).dtype, (b * a).dtype], pair.inspect
    end
  end

  def test_a_number_takes_the_dtype_of_the_array_where_it_can
    small = array([1], :uint8)
    half = array([1], :float16)
    assert_equal %i[uint8 uint8 float64 float16 float16 float64 bool float64],
                 [small + 1, 1 - small, small * 0.5, half + 2, 0.5 * half, small.sqrt, small > 0.5,
                  small * 1r].map(&:dtype)
    assert_raises_with(RangeError, /300/, /uint8/) { small + 300 }
    assert_raises(RangeError) { small + (10**60) }
    assert_equal [1e60], (array([0.0]) + (10**60)).to_a
  end

  def test_numbers_on_the_left
    a = array([1, 2, 4])
    %i[+ - * / % ** & | ^ < <= > >=].each do |operator|
      assert_equal [1, 2, 4].map { |x| 2.public_send(operator, x) }, 2.public_send(operator, a).to_a, operator
    end
  end

  def test_integer_division_rounds_down_and_is_zero_for_zero
    a = array([7, -7, 7, -7, 5, -(2**31)])
    b = array([2, 2, -2, -2, 0, -1])
    assert_equal [[3, -4, -4, 3, 0, -(2**31)], [1, 1, -1, -1, 0, 0]], a.divmod(b).map(&:to_a)
    assert_same_values [[-4.0], [0.5]], array([-7.5]).divmod(2).map(&:to_a)
  end

  def test_integer_powers
    assert_equal [1, 27, -8, 0, 1, -1, 0], (array([0, 3, -2, 2, 1, -1, 2])**array([0, 3, 3, -1, -5, -3, 32])).to_a
  end

  def test_comparisons_of_integers_are_exact
    assert_equal [true, true], (array([-1, 5], :int64) < array([(2**64) - 1, 2**63], :uint64)).to_a
    assert_equal [false], array([-1]).eq(array([(2**32) - 1], :uint32)).to_a
    bytes = array([0, 255], :uint8)
    assert_equal [[true, true], [false, false]], [(bytes < 256).to_a, (bytes < -1).to_a]
  end

  def test_casts_of_floats_saturate
    x = array([NAN, INF, -INF, 1e30, -2.9, 2.9], :float32)
    assert_equal [0, 127, -128, 127, -2, 2], x.cast(:int8).to_a
    assert_equal [0, (2**64) - 1, 0, (2**64) - 1, 0, 2], x.cast(:uint64).to_a
    assert_equal [0, (2**63) - 1, -(2**63), (2**63) - 1, -2, 2], x.cast(:int64).to_a
  end

  def test_where_clip_minimum_and_maximum
    x = array([-2.0, 0.5, NAN, 3.0])
    assert_same_values [0.0, 0.5, 0.0, 3.0], DeviceArray.where(x > 0.25, x, 0)
    assert_same_values [-1.0, 0.5, NAN, 1.0], x.clip(-1, 1)
    assert_same_values [0.0, 0.5, NAN, 3.0], x.clip(0, nil)
    assert_same_values [1.0, 1.0, 1.0, 3.0], DeviceArray.maximum(x, 1)
    assert_same_values [-2.0, 0.5, 1.0, 1.0], DeviceArray.minimum(1, x)
    assert_raises_with(ArgumentError, /2.*1/) { x.clip(2, 1) }
    assert_raises_with(TypeError, /not a real number/) { x.clip(0, 2i) }
  end

  def test_functions_that_numpy_lacks
    x = array([-2.5, 0.5, 1.5])
    assert_same_values [-3.0, 1.0, 2.0], x.round
    x.to_a.zip(x.erf.to_a, x.erfc.to_a, x.exp10.to_a) do |v, *got|
      [Math.erf(v), Math.erfc(v), 10**v].zip(got) { |want, one| assert_in_epsilon want, one, 1e-14 }
    end
  end

  def test_logic
    a = array([true, true, false, false])
    b = array([true, false, true, false])
    assert_equal [false, true, true, true], ((a ^ b) | ~(a | b) | (a & false)).to_a
  end

  def test_broadcasting
    assert_equal [[0, 1, 2], [1, 2, 3]], (counting(2, 1) + counting(3)).to_a
    assert_equal [[10, 21], [12, 23]], (counting(2, 2) + [10, 20]).to_a
    assert_equal [2, 0], (counting(2, 1) + counting(0)).shape
  end

  def test_errors_raise_where_they_are_made
    assert_raises_with(ArgumentError, /\[2, 3\]/, /\[2\]/) { counting(2, 3) + counting(2) }
    assert_raises_with(TypeError, /float64/) { array([1.0]) & 1 }
    ["1", nil].each { |bad| assert_raises(TypeError) { counting(2) + bad } }
    assert_raises(TypeError) { DeviceArray.maximum(1, 2) }
  end

  def test_custom_maps
    x = array([-2, 3], :float32)
    assert_equal [-1.0, 3.0], DeviceArray.map("x > 0 ? x : slope * x", x:, slope: 0.5).to_a
    assert_equal 5, ((counting(4) + 1).map("int n = __popc(x); return n; // bits", dtype: :uint8) * 1).sum
    assert_raises_with(CUCompileError, /nonsense/) { x.map("x + nonsense") }
    assert_raises(ArgumentError) { DeviceArray.map("1", "a b": x) }
    assert_raises(TypeError) { DeviceArray.map("1") }
  end

  def test_a_map_of_several_statements_needs_a_return
    x = array([1, 5])
    ["x = x * 2; x + 1", "x = x * 2; /* return */ x + 1"].each do |code|
      assert_raises_with(ArgumentError, /return/) { x.map(code) }
    end
    ["x * 2 + 1;", "x * 2 + 1 // a; b", "x * 2 + (';' == 59)", "x = x * 2; return x + 1"].each do |code|
      assert_equal [3, 11], x.map(code).to_a, code
    end
  end

  def test_the_macros_of_one_map_do_not_reach_another
    x = array([1, 5])
    first = x.map("#define K 2\n#define y x\nreturn y * K;")
    assert_equal [12, 20], DeviceArray.map("int K = 10; return y + K;", y: first).to_a
  end

  def test_a_map_knows_the_usual_constants
    x = array([1.0])
    assert_equal [[Math::PI], [INF], [3.4028234663852886e38]], %w[M_PI INFINITY FLT_MAX].map { x.map("x * #{_1}").to_a }
  end

  def test_the_quotient_of_divmod_is_rubys
    pairs = [[-60_000.0, 49_984.0], [2.5, -INF], [-2.5, INF], [2.5, INF], [7.0, -2.0], [-7.5, -2.0], [6.0, -3.0]]
    cases = %i[float16 float32 float64].product(pairs) + [[:float64, [-1.5e308, 1e308]], [:float32, [-3e38, 2e38]]]
    cases.each do |dtype, (a, b)|
      assert_equal [a.divmod(b).first], array([a], dtype).divmod(b).first.to_a, [dtype, a, b].inspect
    end
  end

  def test_comparing_a_whole_array_with_a_number_warns
    a = counting(4)
    assert_output(nil, /#{__FILE__}:#{__LINE__}.*eq\(3\)/) { assert_same false, a == 3 }
    assert_output(nil, /ne\(3\)/) { assert_same true, a != 3 }
    assert_output(nil, /~/) { assert_same false, !a }
    assert_silent { assert_equal [true, false, false], [a == a.dup, a != [0, 1, 2, 3], a == "a"] }
  end
end
