# frozen_string_literal: true

require_relative "index_helper"

# What an index finds, as its records come and go.
class MadisonIndexTest < Minitest::Test
  include IndexHelper

  def test_searches_match_the_definition
    [0, 1, 37, 1500].each do |count|
      all = records(count)
      index = index_of(all)
      score = scorer(all.dup)
      Array.new(8) { record }.each do |query|
        exact = all.transform_values { score.call(query, _1) }
        [1, 10, 10**30].each { |k| assert_best exact, index.search(query, k:), k }
        kept = exact.select { |id, _| all[id][:kind] != 1 && all[id][:city] == "w1" }
        assert_best kept, index.search(query, k: 5, where: { kind: [0, 2], "city" => "w1" }), 5
        high = index.search(query, k: count).select { _1.last >= 0.3001 }
        assert_equal(high, index.search(query, k: count, min_score: 0.3001))
      end
    end
  end

  def test_changes_between_refits_keep_the_old_weights
    all = records(1200)
    index = index_of(all)
    score = scorer(all.dup)
    290.times do |turn|
      id = turn.odd? ? all.keys.sample(random: rng) : 5000 + turn
      if turn % 5 == 3
        assert_equal !all.delete(id).nil?, index.delete(id)
      else
        index.add(id, all[id] = record)
      end
      next unless (turn % 29).zero?

      query = record
      assert_best all.transform_values { score.call(query, _1) }, index.search(query, k: 20), 20
    end
    assert_equal [all.size, all.keys], [index.size, index.ids]
    assert_equal index_of(all).top_k(k: 3), index.refit.top_k(k: 3)
  end

  def test_an_index_grown_one_by_one_refits_itself
    all = records(400)
    index = index_of({})
    all.each { |id, record| index.add(id, record) }
    query = { name: "w1 w2 w30" }
    fresh = index_of(all).search(query, k: 400).to_h
    assert_empty(index.search(query, k: 400).reject { |id, score| (score - fresh.fetch(id)).abs < 0.1 })
    all.each_key { index.delete(_1) }
    assert_equal [[], [], true], [index.search(query), index.groups(min_score: 0.5), index.empty?]
  end

  def test_unseen_tokens_match_themselves_and_their_like
    index = Madison::Index.new.add_all(Array.new(100) { [_1, "customer #{_1}"] })
    index.add("a", "Zyxwvut Qqqq").add("b", "Zyxwvut Qqqj")
    found = index.search("zyxwvut qqqq")
    assert_equal [%w[a b], 1.0], [found.map(&:first), found[0][1]]
    assert_equal [%w[a b]], index.groups(min_score: 0.7).select { _1.include?("a") }
  end

  def test_fields_are_scored_apart_and_an_empty_one_is_no_evidence
    index = Madison::Index.new(fields: { name: 3, city: 1 })
    index.add_all(1 => { name: "Paris Hilton", city: "London" }, 2 => { name: "London Hilton", city: "Paris" },
                  3 => { name: "Paris Hilton", city: nil }, 4 => { city: "London" }, 5 => { "city" => "London" })
    scores = index.search({ name: "Paris Hilton", city: "London" }).to_h
    assert_equal [1.0, 1.0], scores.values_at(1, 3)
    assert_operator scores[2], :<, 0.5
    assert_equal [[1, 3]], index.groups(min_score: 0.8)
    assert_equal [3], index.search({ name: "hilton" }, where: { city: nil }).map(&:first)
  end

  def test_all_pairs_agree_with_single_searches
    all = records(90)
    index = index_of(all).add(2, all[2] = record)
    lists = all.to_h { |id, record| [id, index.search(record, k: 90).reject { _1.first == id }] }
    top = on_both_engines { index.top_k(k: 4, engine: _1).to_h }
    lists.each { |id, list| assert_best all.except(id).transform_values { 0 }.merge(list.to_h), top[id], 4 }
    pairs = on_both_engines { index.pairs(min_score: 0.7001, engine: _1).to_a }
    expected = all.keys.combination(2).select { |a, b| lists[a].to_h.fetch(b, 0) > 0.7001 }
    assert_equal(expected, pairs.map { _1.first(2) })
    assert_equal expected.flatten.uniq.size, on_both_engines { index.groups(min_score: 0.7001, engine: _1) }.sum(&:size)
  end

  def test_all_pairs_take_a_filter_and_another_index
    all = records(60)
    index = index_of(all)
    queries = { "q" => record.merge(name: "w1 unseen", kind: 1), "r" => record.merge(kind: 2) }
    found = on_both_engines { index_of(queries).top_k(index, k: 3, where: { kind: 1 }, engine: _1).to_h }
    assert_equal ["q"], found.keys
    assert_best index.search(queries["q"], k: 60, where: { kind: 1 }).to_h, found["q"], 3
    assert_equal all.keys[5..7], index.top_k(rows: 5..7).ids
    assert_raises_with(ArgumentError, /differ/) { index.top_k(Madison::Index.new) }
  end

  def test_explanations_sum_to_the_score
    index = index_of(records(50))
    query = { name: "w1 w2 w3", city: "w1", note: "w1 w4" }
    index.search(query).each do |id, score|
      parts = index.explain(query, id)
      assert_in_delta score, parts.values.sum, 1e-6
      shared = %i[name city note].flat_map { |field| [field].product(query[field].split & index[id][field].to_s.split) }
      assert_equal [shared.sort, parts.values.sort.reverse], [parts.keys.sort, parts.values]
    end
    assert_raises_with(KeyError, /"nobody"/) { index.explain(query, "nobody") }
  end

  def test_ids_keep_their_kind_and_records_come_back
    ids = [1, "1", -(2**70), "é", ""]
    index = Madison::Index.new.add_all(ids.map { [_1, "=same"] })
    assert_equal [ids, ids, "=same"], [index.ids, index.search("same").map(&:first), index["é".encode("ISO-8859-1")]]
    assert_equal [false, false, nil], [index.include?(2), index.delete(2), index[2]]
    assert_equal({ name: "a", city: nil, note: nil, kind: "7" }, index_of({ 1 => { name: :a, kind: 7 } })[1])
  end

  def test_records_may_be_structs_and_queries_need_no_braces
    index = index_of({ 1 => Struct.new(:name, :city).new("a", "b"), 2 => { name: "a c" } })
    assert_equal [[1, 1.0]], index.search(name: "a", k: 1)
    assert_raises_with(ArgumentError, /unknown keyword: :top/) { index.search({ name: "a" }, top: 1) }
  end

  def test_a_callable_supplies_tokens
    index = Madison::Index.new(tokens: -> { _1.split(",") }).add_all(1 => "red fox,Dog", 2 => "red,fox,dog", 3 => "")
    assert_equal [1], index.search("red fox").map(&:first)
    assert_equal ["Dog"], index.explain("Dog,cat", 1).keys
    assert_raises_with(TypeError, /Array/) { Madison::Index.new(tokens: :upcase.to_proc).add(1, "a") }
  end

  def test_bad_input_is_named_and_changes_nothing
    index = index_of({ 1 => { name: "a" } })
    { { nmae: "x" } => [ArgumentError, /record 3 has :nmae.*name, city/], "x" => [TypeError, /expected a Hash/],
      { name: "\xff" } => [ArgumentError, /name of record 3 is not valid UTF-8/],
      { city: %w[a b] } => [TypeError, /city of record 3 is Array/] }.each do |bad, expected|
      assert_raises_with(*expected) { index.add_all(1 => { name: "b" }, 2 => {}, 3 => bad) }
    end
    assert_raises_with(TypeError, /String or an Integer/) { index.add(:a, {}) }
    assert_raises_with(TypeError, /pair/) { index.add_all(["a"]) }
    assert_raises_with(ArgumentError, /where: has :town/) { index.search({}, where: { town: "x" }) }
    assert_raises_with(TypeError, /Range/) { index.search({}, where: { kind: 1.. }) }
    assert_raises_with(TypeError, /record 1 is NilClass/) { Madison::Index.new.add(1, nil) }
    assert_raises(FrozenError) { index.dup.freeze.delete(1) }
    assert_equal [[1], "a"], [index.ids, index[1][:name]]
  end

  def test_bad_schemas_are_refused
    [{ fields: {} }, { fields: { a: 0 } }, { fields: { a: -1 } }, { fields: { a: Float::NAN } }, { tokens: :letters },
     { fields: { a: 1, "a" => 1 } }, { dimensions: 0 }, { dimensions: 2**40 }, { dimensions: 3, fields: { a: 1 } },
     { fields: (1..33).to_h { ["f#{_1}", 1] } }].each do |options|
      assert_raises(ArgumentError, options.inspect) { Madison::Index.new(**options) }
    end
  end

  def test_threads_search_while_others_write
    index = Madison::Index.new.add_all(Array.new(300) { [_1, "fixed record #{_1}"] })
    writers = Array.new(3) do |writer|
      Thread.new do
        200.times { index.add_all("#{writer}-#{_1}a" => "twin", "#{writer}-#{_1}b" => "twin").then { Thread.pass } }
      end
    end
    counts = []
    counts << index.search("twin", k: 5000).size.tap { Thread.pass } while counts.empty? || writers.any?(&:alive?)
    writers.each(&:join)
    assert_equal [counts.sort, [], 1500], [counts, counts.select(&:odd?), index.size]
  end

  def test_a_copy_goes_its_own_way
    index = Madison::Index.new.add(1, "a")
    copy = with_gc_stress { index.dup.add(2**70, "a").tap { _1.search("a") } }
    assert_equal [[1], [1, 2**70]], [index.ids, copy.ids]
  end
end
