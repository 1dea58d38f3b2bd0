# frozen_string_literal: true

require_relative "host_array_helper"

# The real functions against Ruby's, over all their range.
class HostAccuracyTest < HostArrayTest
  DIGITS = { float32: 24, float64: 53 }.freeze
  LEAST_EXPONENTS = { float32: -125, float64: -1021 }.freeze
  MOST_ULPS = 3

  REFERENCES = {
    **%i[sin cos tan atan sinh cosh tanh asinh exp erf erfc cbrt].to_h { [_1, Math.method(_1)] },
    **%i[log log2 log10 sqrt asin acos acosh atanh].to_h { [_1, Math.method(_1)] },
    exp2: ->(x) { 2.0**x },
    exp10: ->(x) { 10.0**x },
    expm1: ->(x) { x.abs < 1 ? 24.downto(1).reduce(0r) { |sum, n| (sum + 1) * x.to_r / n }.to_f : Math.exp(x) - 1 },
    log1p: lambda { |x|
             if x.abs < 1e-17
               x
             else
               Math.log(1 + x) + (x.abs < 1e15 && x > -1 ? (x - ((1 + x) - 1)) / (1 + x) : 0)
             end
           }
  }.freeze

  REFERENCES.to_a.product(DIGITS.keys) do |(name, reference), dtype|
    define_method(:"test_#{name}_of_#{dtype}") do
      x = arguments(dtype, name == :expm1 ? 100 : 3000)
      assert_close x.to_a, x.public_send(name), &reference
    end
  end

  def test_functions_of_two_float32
    x, y = Array.new(2) { arguments(:float32, 3000).to_a.shuffle(random: rng).then { array(_1, :float32) } }
    pairs = x.to_a.zip(y.to_a)
    assert_close(pairs, x.atan2(y)) { Math.atan2(*_1) }
    assert_close(pairs, x.hypot(y)) { Math.hypot(*_1) }
    assert_close(pairs, x.abs**y) { |base, power| base.abs**power }
    assert_close(pairs, x**y.clip(-30, 30).round) { |base, power| base**power.clamp(-30, 30).round }
  end

  def test_narrow_integers_divide_exactly
    { int32: -(2**31)...(2**31), uint32: 0...(2**32) }.each do |dtype, range|
      x = random_list(5000, range) + range.minmax
      y = x.map { rng.rand(range) >> rng.rand(33) }.map { _1 == -1 ? 7 : _1 }
      expected = x.zip(y).map { |top, bottom| bottom.zero? ? [0, 0] : top.divmod(bottom) }
      assert_equal expected.transpose,
                   [array(x, dtype) / array(y, dtype), array(x, dtype) % array(y, dtype)].map(&:to_a)
    end
  end

  private

  # Of every size, and close to the multiples of a right angle.
  def arguments(dtype, count)
    widest = -LEAST_EXPONENTS[dtype]
    values = [1, 4, 100, 750, 2e5].flat_map { |most| Array.new(count) { rng.rand * most } } +
             Array.new(count) { Math.ldexp(rng.rand, rng.rand((-widest - 20)..widest)) } +
             Array.new(count) { rng.rand(1..60_000) * Math::PI / 2 }
    array(values.reject(&:zero?).map { rng.rand(2).zero? ? _1 : -_1 }, dtype)
  end

  def assert_close(arguments, results, &)
    worst = arguments.zip(results.to_a).map do |x, got|
      [ulps(exactly(x, &), got, results.dtype), x]
    end.max_by(&:first)
    assert_operator worst.first, :<=, MOST_ULPS, "at #{worst.last}"
  end

  def exactly(argument)
    yield(argument).to_f
  rescue Math::DomainError
    NAN
  end

  def ulps(want, got, dtype)
    return 0 if got.to_s == (dtype == :float32 ? single(want) : want).to_s
    return INF unless want.finite? && got.finite?

    exponent = [want.zero? ? -INF : Math.frexp(want).last, LEAST_EXPONENTS[dtype]].max
    (want - got).abs / Math.ldexp(1, exponent - DIGITS[dtype])
  end
end
