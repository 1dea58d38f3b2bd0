# frozen_string_literal: true

require_relative "reference"

class MadisonMatrixTest < Minitest::Test
  include Reference

  def test_small_integers_give_exact_scores_and_ties_go_to_the_lower_row
    rows = matrix([{ a: 1, b: 2 }, { b: 8, c: 5 }, { a: 16 }, { a: -4 }, { a: 10, b: 3 }])
    assert_equal([[1, 16.0], [2, 16.0]], on_both_engines { rows.top_k(k: 2, metric: :dot, engine: _1)[0] })
    roots = on_both_engines { rows.top_k(metric: :sqrt_dot, min_score: 4, engine: _1)[0] }
    assert_equal [[1, 4.0], [2, 4.0], [4, 4.0]], roots
    ENGINES.each do |engine|
      scores = rows.scores(metric: :sqrt_dot, rows: 0..0, engine:).to_a
      assert_equal [4.0, 4.0], scores[1, 2]
      assert_predicate scores[3], :nan?
    end
  end

  def test_a_min_score_of_one_finds_every_duplicate_and_multiple
    distinct = Array.new(30) { |row| Array.new(rng.rand(1..40)) { [[row, _1], rng.rand(-1.0..1.0)] }.to_h }
    rows = matrix(distinct + distinct.map { |row| row.to_a.reverse.to_h.transform_values { _1 * 0.37 } })
    assert_equal(Array.new(30) { [_1, _1 + 30] }, on_both_engines { rows.groups(min_score: 1.0, engine: _1) })
    assert(on_both_engines { rows.scores(engine: _1).to_a }.all? { _1.between?(-1, 1) })
  end

  def test_magnitudes_beyond_single_precision
    rows = matrix([{ a: 3e200, b: 4e200 }, { a: 3e-200, b: 4e-200 }, { a: 1e-310 }, { b: Float::MAX, c: Float::MAX }])
    cosines = on_both_engines { rows.top_k(engine: _1)[0] }
    assert_equal([[1, 1.0], [2, 0.6], [3, 0.565685]], cosines.map { |j, score| [j, score.round(6)] })
    dots = on_both_engines { rows.top_k(metric: :dot, engine: _1)[0] }
    assert_equal [3, 1, 2], dots.map(&:first)
    assert_equal Float::INFINITY, dots[0][1]
    assert_in_epsilon 25, dots[1][1], 1e-6
    assert_in_epsilon 3e-110, dots[2][1], 1e-6
  end

  def test_a_tiny_positive_score_is_kept
    rows = matrix([{ x: 1e-10, y: 1 }, { x: 1e-10, z: 1 }])
    assert_in_epsilon 1e-20, on_both_engines { rows.top_k(engine: _1)[0] }.dig(0, 1), 1e-6
  end

  def test_groups_connect_through_other_rows
    rows = matrix([{ c: 1, d: 1 }, { x: 1 }, { a: 1, b: 1 }, {}, { b: 1, c: 1 }, { y: 1 }, { x: 2 }, {}])
    assert_equal([[0, 2, 4], [1, 6]], on_both_engines { rows.groups(min_score: 0.5, engine: _1) })
  end

  def test_keys_match_as_a_hashs_do
    keys = [1, 1.0, "1", :"1", [1], nil, 2**70, -1, (2**32) - 1]
    left = matrix(keys.map { { _1 => 1 } })
    right = matrix(keys.reverse.map { { _1.dup => 1 } })
    assert_equal(Array.new(9) { [[8 - _1, 1.0]] }, left.top_k(right).to_a)
  end

  def test_empty_rows_and_matrices
    none = matrix([])
    blank = matrix([{}, { a: 0 }])
    some = matrix([{ a: 1 }])
    [none, blank, *Madison::Matrix.from_text_lists([], ["", "?"])].product(ENGINES) do |rows, engine|
      [[rows, nil], [rows, some], [some, rows]].each do |a, b|
        assert_equal [[]] * a.count, a.top_k(b, engine:).to_a
        assert_empty a.pairs(b, min_score: 0.1, engine:).to_a
        assert_equal [0.0] * a.count * (b || a).count, a.scores(b, engine:).to_a
      end
      assert_empty rows.groups(min_score: 0.1, engine:)
    end
    assert_equal [[]], some.top_k(some, k: 0).to_a
  end

  def test_ranges_of_rows_add_up_to_the_whole
    rows = matrix(random_vectors(30, keys: 10, length: 1..4) { rng.rand })
    other = matrix(random_vectors(9, keys: 12, length: 1..4) { rng.rand })
    ranges = [..6, 7...7, 7...-10, -10..99]
    [nil, other].product(ENGINES) do |corpus, engine|
      assert_equal(rows.top_k(corpus).to_a, ranges.flat_map { rows.top_k(corpus, rows: _1, engine:).to_a })
      assert_equal(rows.scores(corpus).to_a, ranges.flat_map { rows.scores(corpus, rows: _1, engine:).to_a })
      parts = ranges.flat_map { rows.pairs(corpus, min_score: 0.3, rows: _1, engine:).to_a }
      assert_equal rows.pairs(corpus, min_score: 0.3).to_a, parts
    end
  end

  def test_neighbors_are_indexed_by_the_matrixs_row_numbers
    result = matrix([{ a: 1 }, { b: 1 }, { a: 2 }]).top_k(rows: 1..)
    assert_equal [1...3, 2], [result.rows, result.size]
    assert_equal [nil, [], [[0, 1.0]], nil, [[0, 1.0]], nil], [0, 1, 2, 3, -1, -3].map { result[_1] }
    assert_equal "#<Madison::Neighbors rows=1...3 neighbors=1>", result.inspect
  end

  def test_pairs_yields_to_a_block_of_three_or_one
    rows = matrix([{ a: 1 }, { a: 2 }])
    seen = []
    assert_same rows, rows.pairs(min_score: 1) { |i, j, score| seen.push(i, j, score) }
    rows.pairs(min_score: 1) { |pair| seen << pair }
    assert_equal [0, 1, 1.0, [0, 1, 1.0]], seen
    assert_equal([[0, 1, 1.0]], rows.pairs(min_score: 1).map { |pair| pair })
  end

  def test_scores_that_cannot_fit_are_refused_at_once
    rows = Madison::Matrix.from_texts([""] * 2_000_000)
    assert_raises_with(Madison::Error, /16000000000000 bytes/, /top_k/) { rows.scores }
  end

  def test_bad_values_are_refused_with_their_row_and_key
    [Float::NAN, -Float::INFINITY, 10**400].each do |value|
      assert_raises_with(ArgumentError, /row 1, key :b/) { matrix([{}, { a: 1, b: value }]) }
    end
    ["1", nil, 1i].each { |value| assert_raises_with(TypeError, /row 0, key "k"/) { matrix([{ "k" => value }]) } }
    assert_raises_with(TypeError, /row 0 is Array/) { matrix([[1, 2]]) }
    assert_raises_with(TypeError, /list of vectors/) { matrix({ a: 1 }) }
  end

  def test_bad_options_are_refused
    rows = matrix([{ a: 1r }])
    [{ k: -1 }, { metric: :l2 }, { engine: :gpu }, { memory: 0 }, { min_score: 0 }, { min_score: 0 / 0.0 }, { top: 1 }]
      .each { |options| assert_raises_with(ArgumentError, /#{options.keys.first}/) { rows.top_k(**options) } }
    [{ k: 1.5 }, { rows: 3 }, { rows: 0.5..1 }, { memory: "1G" }, { min_score: "1" }]
      .each { |options| assert_raises_with(TypeError, /#{options.keys.first}/) { rows.top_k(**options) } }
    assert_raises(IndexError) { rows.top_k(rows: 2..3) }
    assert_raises(TypeError) { rows.top_k([{ a: 1 }]) }
    assert_raises(TypeError) { rows.pairs(min_score: nil) }
    assert_raises(Madison::Error) { Madison::Matrix.allocate.top_k }
  end
end
