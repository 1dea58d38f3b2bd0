# frozen_string_literal: true

require "sgc/numo"
require_relative "reference"

# Dense vectors against brute force, on both engines.
class MadisonDenseTest < Minitest::Test
  include Reference

  def dense(rows) = Madison::Matrix.from_dense(rows)
  def random(count, dimensions) = Array.new(count) { Array.new(dimensions) { rng.rand(-1.0..1.0) } }
  def keyed(rows) = rows.map { |row| row.each_index.zip(row).reject { _1.last.zero? }.to_h }

  def test_awkward_sizes = [[1, 1], [5, 3], [67, 17], [130, 33], [20, 385]].each { check(random(*_1)) }
  def test_ties_and_zero_rows = check(Array.new(90) { Array.new(4) { rng.rand(-1..1) } })

  def test_any_magnitude
    check(random(40, 9).map { |row| (10.0**rng.rand(-15..15)).then { |scale| row.map { _1 * scale } } })
  end

  # These differ by far less than float16 can tell, so the filter must let them all through.
  def test_near_copies_are_ranked_exactly
    base = random(1, 48).first
    rows = Array.new(100) { base.map { _1 + rng.rand(-3e-3..3e-3) } }
    scores = dense(rows).scores(engine: :native).to_a.each_slice(100)
    expected = scores.map { |row| row.each_index.zip(row).min_by(5) { |j, score| [-score, j] } }
    assert_equal(expected, on_both_engines { dense(rows).top_k(dense(rows), k: 5, engine: _1).to_a })
  end

  def test_many_rows_and_small_budgets
    corpus = dense(random(gpu? ? 70_001 : 1100, 24))
    [nil, 1 << 18].each do |memory|
      on_both_engines { corpus.top_k(k: 7, rows: 500...(gpu? ? 900 : 503), memory:, engine: _1) }
      on_both_engines { corpus.pairs(min_score: 0.5, rows: 500..503, memory:, engine: _1).to_a }
    end
    on_both_engines { corpus.top_k(k: 3000, rows: 0..0, engine: _1) }
  end

  def test_the_filter_of_each_generation_of_card
    gpu_only "the CPU device has no tensor cores"
    rows = dense(random(3001, 100))
    [50, 75].each { assert_equal rows.top_k(engine: :native), rows.top_k(engine: :cuda, card: [_1, 64 << 10]) }
  end

  def test_arrays_of_any_type_and_layout
    rows = Array.new(6) { Array.new(5) { rng.rand(-9..9) } }
    expected = dense(rows).scores(metric: :dot).to_a
    arrays = %i[float16 bfloat16 float32 float64 int32].map do |dtype|
      SGC::CU::DeviceArray.from(rows.transpose, dtype:).transpose
    end
    arrays += [SGC::Numo::SFloat, SGC::Numo::DFloat, SGC::Numo::Int16].map { _1.cast(rows.transpose).transpose }
    arrays << rows.map { SGC::Numo::SFloat.cast(_1) }
    arrays.each { assert_equal expected, dense(_1).scores(metric: :dot).to_a }
  end

  def test_dense_rows_meet_sparse_and_empty_ones
    rows = dense([[1, 0], [3, 4]])
    assert_equal [0, 8], rows.scores(matrix([{ 1 => 2, other: 1 }]), metric: :dot).to_a
    assert_equal [[[], []], []], [rows.top_k(dense([])).to_a, dense([]).top_k(rows).to_a]
  end

  def test_bad_rows_are_named
    assert_raises_with(ArgumentError, /row 1 has 1 dimensions, where 2/) { dense([[1, 2], [1]]) }
    assert_raises_with(ArgumentError, /row 1, column 0: NaN/) { dense([[1], [Float::NAN]]) }
    assert_raises_with(ArgumentError, /row 0, column 1: inf/) { dense(SGC::Numo::SFloat[[1, Float::INFINITY]]) }
    assert_raises_with(TypeError, /row 0, column 1: nil/) { dense([[1, nil]]) }
    assert_raises_with(TypeError, /row 0 is Integer/) { dense([1, 2]) }
    assert_raises_with(ArgumentError, /shape \[2\]/) { dense(SGC::Numo::SFloat[1, 2]) }
    assert_raises_with(ArgumentError, /1 to 65536/) { dense([[]]) }
    assert_raises_with(ArgumentError, /1 dimensions.* 2/) { dense([[1]]).top_k(dense([[1, 2]])) }
  end

  def test_an_index_of_vectors_agrees_with_a_matrix
    rows = random(70, 19)
    index = Madison::Index.new(dimensions: 19, fields: [:shelf])
    rows.each_with_index { |vector, id| index.add(id, { vector:, shelf: id % 2 }) }
    expected = dense(rows).top_k(dense(rows), k: 70).to_a
    assert_equal(expected, rows.map { index.search(_1, k: 70) })
    assert_equal expected[3].select { _1.first.even? }.first(4), index.search(rows[3], k: 4, where: { shelf: 0 })
    assert_equal(dense(rows).top_k.to_a, on_both_engines { index.top_k(engine: _1).values })
    assert_raises_with(ArgumentError, /record "x" has 2 dimensions, where 19/) { index.add("x", [1, 2]) }
    assert_raises_with(Madison::Error, /no tokens/) { index.explain(rows[0], 0) }
  end

  private

  def check(vectors)
    rows = dense(vectors)
    %i[cosine dot].each do |metric|
      reference = Scores.new(keyed(vectors), keyed(vectors), metric)
      k = rng.rand(1..12)
      assert_top_k(reference, on_both_engines { rows.top_k(k:, metric:, engine: _1) }, k, within: true)
      min_score = reference.exact.flatten.select(&:positive?).max(3 * vectors.size).last
      pairs = on_both_engines { rows.pairs(min_score:, metric:, engine: _1).to_a }
      assert_pairs(reference, pairs, min_score, within: true)
      assert_scores(reference, on_both_engines { rows.scores(metric:, engine: _1).to_a })
    end
  end
end
