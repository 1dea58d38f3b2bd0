# frozen_string_literal: true

require_relative "cuda_array_helper"

# Element-wise work gives the same bits whether the shipped interpreter runs it, or the installed NVRTC's code.
class SameBitsTest < CudaArrayTest
  REAL = %i[reciprocal sqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh
            asinh acosh atanh erf erfc].freeze
  EXACT = %i[-@ abs sign square floor ceil round rint trunc isnan isinf isfinite].freeze
  BINARY = %i[+ - * / % ** eq ne < <= > >=].freeze
  EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, INF, -INF, NAN, 1e-40, 1e-310, 3e38, -1e300, 65_536.0, 1e6].freeze
  DTYPES = %i[bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64].freeze

  %i[float16 float32 float64].each do |dtype|
    define_method(:"test_functions_of_#{dtype}") do
      x, y = Array.new(2) { reals(dtype) }
      unary = dtype == :float16 ? %i[exp sqrt sin round] : REAL + EXACT
      compare(unary.map { |name| -> { x.public_send(name) } })
      compare((BINARY + %i[atan2 hypot copysign]).map { |name| -> { x.public_send(name, y) } })
    end
  end

  %i[int8 uint16 int32 uint32 int64 uint64].each do |dtype|
    define_method(:"test_operations_on_#{dtype}") do
      x, y = Array.new(2) { integers(dtype) }
      compare([*(BINARY + %i[& | ^ << >>]).map { |name| -> { x.public_send(name, y) } },
               *%i[-@ ~ abs sign square].map { |name| -> { x.public_send(name) } },
               -> { x.clip(y, y + 9) }, -> { DeviceArray.minimum(x, y) }, -> { (x > y).where(x, 7) }])
    end
  end

  def test_every_cast
    DTYPES.each do |from|
      x = from.start_with?("int", "uint") ? integers(from) : reals(:float64).cast(from).evaluate
      compare(DTYPES.map { |to| -> { x.cast(to) } })
    end
  end

  def test_the_sine_of_float32_is_within_two_units_in_the_last_place
    near_zeros = Array.new(500) { rng.rand(1..41_000) * Math::PI / 2 }
    x = array(near_zeros + [1e-3, 3, 7e4, 1e9].flat_map { random_list(500, -_1.to_f.._1) }, :float32)
    %i[sin cos].each do |name|
      errors = x.to_a.zip(both_ways(name) { x.public_send(name) }.to_a).map do |angle, got|
        want = Math.public_send(name, angle)
        (got - want).abs / Math.ldexp(1, Math.frexp(want).last - 24)
      end
      assert_operator errors.max, :<=, 2
    end
    assert_same_values([-0.0, 0.0], both_ways { array([-0.0, 0.0], :float32).sin })
  end

  def test_more_live_values_than_shared_memory_holds_and_more_instructions_than_a_launch_does
    x = array(random_list(3000), :int16)
    expected = x.to_a.map do |n|
      terms = (1..18).map { (n * _1) ^ (_1 * 7) }
      ((terms.sum + terms.reverse.reduce(:-) + 32_768) % 65_536) - 32_768
    end
    result = both_ways do
      terms = (1..18).map { (x * _1) ^ (_1 * 7) }
      terms.reduce(:+) + terms.reverse.reduce(:-)
    end
    assert_equal expected, result.to_a
  end

  private

  def reals(dtype)
    wide = Array.new(200) { rng.rand(-1.0..1.0) * (10.0**rng.rand(-9..9)) }
    array((EDGES + wide + random_list(200, -1.0..1.0) + random_list(200, -12.0..12.0)).shuffle(random: rng), dtype)
  end

  def integers(dtype)
    bits = dtype[/\d+/].to_i
    range = dtype.start_with?("u") ? 0..((2**bits) - 1) : -(2**(bits - 1))..((2**(bits - 1)) - 1)
    small = random_list(300, [range.begin, -3].max..70)
    array((([range.begin, range.end, 0] * 9) + small + random_list(300, range)).shuffle(random: rng), dtype)
  end

  # Results of one dtype become the rows of one array, so that a few programs hold them all.
  def compare(makers)
    makers.group_by { _1.call.dtype }.each_value do |alike|
      alike.each_slice(13) do |group|
        row = array([*0...group.size], :int32)[true, :new]
        both_ways do
          group.each_with_index.reduce(group.first.call) { |rest, (make, n)| row.eq(n).where(make.call, rest) }
        end
      end
    end
  end
end
