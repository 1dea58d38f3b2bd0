# frozen_string_literal: true

require_relative "reference"

# Both engines against brute force, on seeded random data of each awkward kind.
class MadisonPropertyTest < Minitest::Test
  include Reference

  def test_positive_values = check(random_vectors(60, keys: 60, length: 0..12) { rng.rand })
  def test_negative_values = check(random_vectors(60, keys: 30, length: 0..12) { rng.rand(-1.0..1.0) })
  def test_ties = check(random_vectors(60, keys: 8, length: 1..3) { rng.rand(1..2) })
  def test_one_key_in_every_row = check(random_vectors(60, keys: 400, length: 0..4) { rng.rand }.each { _1[0] = 0.3 })
  def test_long_rows = check(random_vectors(16, keys: 3000, length: 40..700) { rng.rand(-0.2..1.0) })

  def test_duplicate_rows
    distinct = random_vectors(6, keys: 20, length: 1..8) { rng.rand }
    check(Array.new(60) { distinct.sample(random: rng) })
  end

  def test_values_of_very_different_magnitudes
    check(random_vectors(60, keys: 30, length: 0..8) { rng.rand(-0.5..1.0) * (10.0**rng.rand(-12..12)) })
  end

  def test_one_huge_row
    rows = random_vectors(12, keys: 9000, length: 0..20) { rng.rand }
    check(rows.insert(7, (1..9000).to_h { [_1, rng.rand] }))
  end

  def test_rows_just_short_enough_for_sixteen_bit_sums
    rows = [1, 1, -1].map { |sign| (1..8000).to_h { [_1, sign] } }
    expected = [[[1, 1.0]], [[0, 1.0]], []]
    assert_equal(expected, on_both_engines { |engine| matrix(rows).top_k(engine:).to_a })
  end

  def test_tiny_budgets_change_nothing
    rows = matrix(random_vectors(24, keys: 12, length: 0..6) { rng.rand(-0.3..1.0) })
    other = matrix(random_vectors(17, keys: 15, length: 0..6) { rng.rand })
    answers = lambda do |**options|
      [rows.top_k(k: 5, **options), rows.top_k(other, k: 30, **options), rows.pairs(min_score: 0.2, **options).to_a,
       other.pairs(rows, min_score: 0.4, **options).to_a, rows.scores(other, **options).to_a,
       rows.groups(min_score: 0.9, **options)]
    end
    expected = answers.call(engine: :native)
    [1, 900, 3000].product(ENGINES) { |memory, engine| assert_equal expected, answers.call(memory:, engine:) }
  end

  def test_large_k
    corpus = random_vectors(1500, keys: 12, length: 1..5) { rng.rand(-0.1..1.0) }
    queries = corpus.first(4)
    reference = Scores.new(queries, corpus, :cosine)
    [100, 205, 206, 257, 700, 10**30].each do |k|
      result = on_both_engines { |engine| matrix(queries).top_k(matrix(corpus), k:, engine:) }
      assert_top_k(reference, result, k, within: false)
    end
  end

  # The index is cut into tiles of 16,384 rows, and only a corpus this large has terms that are worth skipping.
  def test_a_corpus_of_several_tiles
    corpus = random_vectors(35_000, keys: 50_000, length: 0..9) { rng.rand(-0.2..1.0) }
    corpus.each { |row| row.each_key { row[_1] *= Math.log(_1 + 1) } }
    rows = 16_378...16_390
    packed = matrix(corpus)
    { cosine: 0.3, dot: 4 }.each do |metric, min_score|
      reference = Scores.new(corpus[rows], corpus, metric)
      assert_top_k(reference, on_both_engines { packed.top_k(packed, rows:, metric:, engine: _1) }, 10, within: false)
      pairs = on_both_engines { packed.pairs(packed, rows:, metric:, min_score:, engine: _1).to_a }
      assert_pairs(reference, pairs.map { |i, j, score| [i - rows.begin, j, score] }, min_score, within: false)
      later = on_both_engines { packed.pairs(rows:, metric:, min_score:, engine: _1).to_a }
      assert_equal pairs.select { |i, j| i < j }, later
    end
  end

  private

  def check(vectors)
    %i[cosine dot].each do |metric|
      check_against(vectors, nil, metric)
      check_against(vectors.sample(5, random: rng) + [{ unknown: 1, 1 => 1 }], vectors.reverse, metric)
    end
  end

  def check_against(queries, corpus, metric)
    reference = Scores.new(queries, corpus || queries, metric)
    rows = matrix(queries)
    other = corpus && matrix(corpus)
    within = corpus.nil?
    min_score = reference.exact.flatten.select(&:positive?).sample(random: rng)
    [[rng.rand(1..4), nil], [rng.rand(5..40), [nil, min_score].sample(random: rng)]].each do |k, least|
      result = on_both_engines { |engine| rows.top_k(other, k:, metric:, min_score: least, engine:) }
      assert_top_k(reference, result, k, within:, min_score: least)
    end
    pairs = on_both_engines { |engine| rows.pairs(other, min_score:, metric:, engine:).to_a }
    assert_pairs(reference, pairs, min_score, within:)
    assert_scores(reference, on_both_engines { |engine| rows.scores(other, metric:, engine:).to_a })
  end
end
