# frozen_string_literal: true

require_relative "science_helper"

class SamplingTest < ScienceTest
  def seed = rng.rand(2**32)

  # Pearson's test, which a fair sample fails once in a million.
  def assert_fair(weights, counts)
    e = array(weights.map { _1.fdiv(weights.sum) * counts.sum })
    assert_operator numpy("special.chdtrc(len(e) - 1, ((c - e) ** 2 / e).sum())", e:, c: array(counts)).first.item,
                    :>, 1e-6
  end

  def test_integers
    a = DeviceArray.rand_int(60, 100, low: -2, high: 4, seed:)
    assert_equal [:int32, [60, 100], [*-2..3]], [a.dtype, a.shape, a.unique.to_a]
    assert_fair [1] * 6, (a + 2).bincount.to_a
    assert_equal %i[int64 uint8],
                 [DeviceArray.rand_int(1, high: 2**40).dtype, DeviceArray.rand_int(1, high: 256, dtype: :uint8).dtype]
    assert_raises(RangeError) { DeviceArray.rand_int(1, high: 257, dtype: :uint8) }
    assert_raises_with(ArgumentError, /from 3 up to 3/) { DeviceArray.rand_int(1, low: 3, high: 3) }
  end

  def test_permutations
    assert_equal [[], [*0...999]], [0, 999].map { DeviceArray.permutation(_1).to_a.sort }
    assert_fair [1] * 6, Array.new(120) { DeviceArray.permutation(3, seed:).to_a }.tally.values
    rows = counting(7, 2)
    assert_equal rows.take(DeviceArray.permutation(7, seed: 4), axis: 0), DeviceArray.permutation(rows, seed: 4)
  end

  def test_choices
    assert_fair [1] * 5, DeviceArray.choice(5, 4000, seed:).bincount.to_a
    counts = DeviceArray.choice(5, size: [40, 100], p: [0, 1, 0, 3, 0], seed:).bincount(minlength: 5).to_a
    assert_equal [0, 0, 0], counts.values_at(0, 2, 4)
    assert_fair [1, 3], counts.values_at(1, 3)
    assert_equal 200, DeviceArray.choice(300, 200, replace: false).to_a.uniq.size
    pairs = Array.new(150) { DeviceArray.choice([7, 8, 9], 2, replace: false, p: [1, 0, 3], seed:).to_a }.tally
    assert_fair [1, 3], pairs.fetch_values([7, 9], [9, 7])
    assert_equal [7, [2], [0]], [DeviceArray.choice([7]), DeviceArray.choice(counting(3, 2)).shape,
                                 DeviceArray.choice(0, 0).shape]
  end

  def test_impossible_choices
    assert_raises_with(ArgumentError, /4 from 3.*without/) { DeviceArray.choice(3, 4, replace: false) }
    assert_raises_with(ArgumentError, /1 from 0/) { DeviceArray.choice(2, p: [0, 0]) }
    assert_raises_with(ArgumentError, /not negative/) { DeviceArray.choice(2, p: [2, -1]) }
    assert_raises_with(ArgumentError, /3 items/) { DeviceArray.choice(3, p: [1]) }
  end

  def test_complex_numbers_have_independent_parts
    z = DeviceArray.rand_norm(3000, mu: 2i, dtype: :complex64, seed:)
    assert_operator (z.mean - 2i).abs, :<, 0.15
    assert_in_delta 0, z.real.corrcoef(z.imag)[0, 1], 0.1
    assert_in_delta 1, z.imag.var, 0.15
  end

  def test_a_graph_draws_afresh_only_when_asked
    replays = Array.new(2) do
      DeviceArray.srand(1)
      results = nil
      graph = CUGraph.capture do
        results = [DeviceArray.rand(9, fresh: true), DeviceArray.rand_norm(9, fresh: true),
                   DeviceArray.permutation(30, fresh: true),
                   DeviceArray.choice(3, 40, p: [1, 2, 3], fresh: true), DeviceArray.rand(9)]
      end
      Array.new(3) { graph.launch.then { results.map(&:to_a) } }
    end
    assert_equal [3, 3, 3, 3, 1], replays.first.transpose.map { _1.uniq.size }
    assert_equal replays.first, replays.last
    assert_equal DeviceArray.rand(9, seed: 1).to_a, replays.dig(0, 0, 0)
  end
end
