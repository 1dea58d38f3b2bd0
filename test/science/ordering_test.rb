# frozen_string_literal: true

require_relative "science_helper"

class OrderingTest < ScienceTest
  DTYPES = %i[bool int8 uint16 int32 uint32 int64 uint64 float16 bfloat16 float32 float64].freeze
  # Stable, with NaN last.
  FALLING = "np.argsort(-a.astype(float), %s, kind='stable')"

  def test_descending_order
    DTYPES.product([[3, 17], [20, 5], [2100], [0]]) do |dtype, shape|
      a = awkward(*shape, dtype:)
      assert_numpy "#{FALLING % -1}, np.take_along_axis(a, #{FALLING % -1}, -1)",
                   [a.argsort(axis: -1, descending: true), a.sort(axis: -1, descending: true)], 0, a:
    end
  end

  def test_top_k_of_rows_of_every_kind
    shapes = [[[9, 5], 5], [[3, 129], 7], [[2, 1024], 1], [[1500], 300], [[2, 2049], 33], [[8193], 2048],
              [[2100], 2049],
              [[size(70_001, 17_001)], 100], [[4, 3], 0], [[0, 3], 2]]
    shapes.product(DTYPES.sample(size(11, 2), random: rng)) do |(shape, k), dtype|
      a = awkward(*shape, dtype:)
      { true => FALLING % -1, false => "np.argsort(a, kind='stable')" }.each do |largest, order|
        assert_numpy "np.take_along_axis(a, #{order}, -1)[..., :#{k}], #{order}[..., :#{k}]",
                     a.top_k(k, largest:), 0, a:
      end
    end
  end

  def test_top_k_along_other_axes_and_of_rising_rows
    a = sample(6, 4, 5)
    assert_numpy "-np.sort(-a, 1)[:, :2], np.argsort(-a, 1)[:, :2]", a.top_k(2, axis: 1), a: a
    assert_numpy "-np.sort(-a, None)[:3], np.argsort(-a, None)[:3]", a.top_k(3, axis: nil), a: a
    assert_equal [[8999, 8998]] * 2, counting(9000).top_k(2).map(&:to_a)
    assert_raises_with(ArgumentError, /k is 6.*only 5/) { a.top_k(6) }
    assert_raises_with(ArgumentError, /negative/) { a.top_k(-1) }
  end

  def test_unique
    DTYPES.product([[50, 3], [4], [1], [0]]) do |dtype, shape|
      a = awkward(*shape, dtype:)
      expression = "(lambda u, i, v, c: (u, i, v.reshape(a.shape), c))(*np.unique(a.astype(float), True, True, True))"
      expected = numpy(expression, a:)
      all = a.unique(return_index: true, return_inverse: true, return_counts: true)
      some = [a.unique, all[1], *a.unique(return_inverse: true, return_counts: true).drop(1)]
      [all, some].each { |results| expected.zip(results) { |want, got| assert_agree want, got.cast(want.dtype), 0 } }
      assert_equal dtype, a.unique.dtype
    end
    assert_equal [-128, 127], array([127, -128] * 200, :int8).unique.to_a
    assert_equal [(2**64) - 2, (2**64) - 1], array([(2**64) - 1, (2**64) - 2] * 2).unique.to_a
  end

  def test_searchsorted
    DTYPES.product([0, 1, 100], %w[left right]) do |dtype, length, side|
      a = awkward(length, dtype:).sort
      b = awkward(7, 3, dtype: [dtype, DTYPES.sample(random: rng)].sample(random: rng))
      assert_numpy "np.searchsorted(a.astype(float), b.astype(float), '#{side}')", a.searchsorted(b, side:), a:, b:
    end
    assert_equal [1, 2], [array([1, 3]).searchsorted(2.5), array([-1, 3]).searchsorted(2**63)]
    assert_equal 1, array([2**24, (2**24) + 1]).searchsorted(array([2**24], :float32), side: :right).item
    assert_raises_with(ArgumentError, /one axis/) { sample(2, 2).searchsorted(1) }
  end

  def test_percentiles
    [nil, 0, [0, 2]].product(%i[float32 float64 int16]) do |axis, dtype|
      a = sample(5, 4, 7, dtype:)
      along = axis ? axis.to_s.tr("[]", "()") : "None"
      assert_numpy "np.percentile(a, 30, #{along}), np.percentile(a, [0, 12.5, 100], #{along}), np.quantile(a, " \
                   "0.9, #{along}, keepdims=True)",
                   [a.percentile(30, axis:), a.percentile([0, 12.5, 100], axis:),
                    a.quantile(0.9, axis:, keepdims: true)], a:
    end
    a = with_nans(sample(9, 4))
    assert_numpy "np.nanpercentile(a, 40, 1), np.percentile(a, 40, 1)",
                 [a.percentile(40, 1), a.percentile(40, 1, nan: true)], a: a
    assert_equal [1.0, INF, INF], array([1, INF]).percentile([0, 50, 100]).to_a
    assert_raises_with(ArgumentError, /101 is not from 0 to 100/) { a.percentile(101) }
    assert_raises_with(ArgumentError, /empty/) { sample(0).percentile(1) }
  end

  def test_histograms
    a = sample(40, 25)
    w = sample(40, 25)
    i = sample(200, dtype: :int8)
    { "a" => a.histogram, "a, 7, (-1, 1.5)" => a.histogram(7, range: -1..1.5),
      "a, [-1, 0, 0.1, 3]" => a.histogram(bins: [-1, 0, 0.1, 3]),
      "a, weights=w" => a.histogram(weights: w), "a, 4, density=True" => a.histogram(4, density: true),
      "i, 9" => i.histogram(9),
      "i * 0" => (i * 0).histogram, "a[:0]" => sample(0).histogram }.each do |arguments, results|
      assert_numpy "np.histogram(#{arguments})", results, a:, w:, i:
    end
    assert_equal [1, 1], array([0, NAN, 1]).histogram(2).first.to_a
    assert_raises_with(ArgumentError, /finite range/) { array([0, INF]).histogram }
    assert_raises_with(ArgumentError, /rising/) { a.histogram([1, 0]) }
  end

  def test_variances_and_covariances
    %i[float32 float64 complex128 int32].each do |dtype|
      a, b = Array.new(2) { sample(3, 11, dtype:) }
      assert_numpy "a.var(), a.var(0, ddof=2), a.std(1), np.cov(a), np.cov(a, b, ddof=0), np.cov(a, rowvar=False), " \
                   "np.cov(a[0]), np.corrcoef(a[0], b[1])",
                   [a.var(ddof: 0), a.var(0, ddof: 2), a.stddev(1, ddof: 0), a.cov, a.cov(b, ddof: 0),
                    a.cov(rowvar: false),
                    a[0, true].cov, a[0, true].corrcoef(b[1, true])], a:, b:
    end
  end

  def test_closeness
    a = array([1, 1, 0, INF, INF, NAN, 1e10])
    b = array([1 + 1e-6, 1.01, 1e-9, INF, 1, NAN, INF])
    assert_numpy "np.isclose(a, b), np.isclose(a, b, 0.1, 0, True)",
                 [a.isclose(b), a.isclose(b, rtol: 0.1, atol: 0, equal_nan: true)], a:, b: b
    assert_equal [true, false, true, false],
                 [a[..0].allclose(1), a.allclose(b), sample(0).allclose(1), array([1], :uint8).allclose(2)]
  end

  private

  # With many ties, and for floats with NaN and both zeros.
  def awkward(*shape, dtype:)
    return sample(*shape, dtype:) unless TOLERANCES.key?(dtype)

    fine = sample(*shape, dtype:)
    with_nans((fine >= 0).where(fine, (fine * 4).round))
  end
end
