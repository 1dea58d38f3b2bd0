# frozen_string_literal: true

require_relative "science_helper"

class FloatPartsTest < ScienceTest
  EDGES = [0.0, -0.0, 1, -1, 0.5, 1 - (2.0**-24), 1e-45, 3e38, 5e-324, Float::MIN, Float::MAX, INF, -INF, NAN].freeze

  def test_the_parts_are_exact
    %i[float32 float64].each do |dtype|
      a = array(EDGES, dtype).concatenate(sample(20, dtype:) * 99)
      n = array(Array.new(a.size) { rng.rand(-2200..2200) / [1, 9, 99].sample(random: rng) })
      actual = [*a.frexp, *a.modf, a.ldexp(n), a.signbit[...13], a.isposinf, a.isneginf]
      expected = numpy("*np.frexp(a), *np.modf(a), np.ldexp(a, n), np.signbit(a)[:13], np.isposinf(a), np.isneginf(a)",
                       a:, n:)
      expected.zip(actual) { |want, got| assert_same_values want.to_a, got }
    end
  end

  def test_truncating_division
    %i[int8 int64 uint8 float32].each do |dtype|
      a = sample(9, 4, dtype:)
      b = sample(4, dtype:).then { _1.eq(0).where(3, _1) }
      assert_numpy "np.fmod(a, b), np.fmod(a, 2), np.trunc(a / b).astype(a.dtype)",
                   [a.remainder(b), a.remainder(2), a.quotient(b)], a:, b:
    end
    assert_equal [[0, 0], [0, 0]], [array([-7, 7]).quotient(0), array([-7, 7]).remainder(0)].map(&:to_a)
  end

  def test_wrapping_casts_and_other_formulas
    assert_equal [44, 255], array([300.5, -1]).cast(:uint8, wrap: true).to_a
    a = sample(3, 4, 5)
    assert_numpy "np.sinc(a / np.pi), (a ** 2).mean(1) ** 0.5, a.min((0, 2)), a.max(1)",
                 [a.sinc, a.rms(1), a[a.min_index(0, 2)], a[a.max_index(axis: 1)]], a:
  end
end
