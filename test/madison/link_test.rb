# frozen_string_literal: true

require "test_helper"
require "madison"
require_relative "invented_lists"

# Madison.link against brute force, and its thresholds against lists whose true pairs are known.
class MadisonLinkTest < Minitest::Test
  def text(words = 1..4, range = 30) = Array.new(rng.rand(words)) { "w#{rng.rand(range)}x" }.join(" ")
  def texts(count) = Array.new(count) { text(0..4) }

  # The cosines of TF-IDF vectors, from the definition in the docs.
  def cosines(left, right, documents = (left + right).count { !_1.empty? }, &)
    counts = [left, right].map { |list| list.map(&).map(&:tally) }
    spread = counts.flatten.flat_map(&:keys).tally
    weights = spread.transform_values { Math.log((1.0 + documents) / (1 + _1)) + 1 }
    ours, theirs = counts.map { |list| list.map { unit(_1, weights) } }
    ours.map { |a| theirs.map { |b| a.sum { |token, value| value * b.fetch(token, 0) } } }
  end

  def unit(counts, weights)
    vector = counts.to_h { |token, count| [token, count * weights[token]] }
    vector.transform_values { |value| value / Math.sqrt(vector.values.sum { _1**2 }) }
  end

  def mixed(left, right)
    trigrams = cosines(left, right) { |text| text.split.flat_map { " #{_1} ".chars.each_cons(3).to_a } }
    trigrams.zip(cosines(left, right, &:split)).map { |a, b| a.zip(b).map { |x, y| (0.7 * x) + (0.3 * y) } }
  end

  # No two records would both rather have each other than what they got, which only the best-first choice gives.
  def assert_best_first(scores, links, floor)
    ours, theirs = [0, 1].map { |side| links.to_h { [_1[side], _1.last] } }

    assert_equal [links.size] * 2, [ours.size, theirs.size]
    assert_equal links.sort, links
    assert_empty(links.reject { |i, j, score| (scores[i][j] - score).abs < 1e-5 && score > floor - 1e-5 })
    better = scores.each_with_index.flat_map do |row, i|
      row.each_index.select { |j| row[j] > [floor, *ours[i], *theirs[j]].max + 1e-5 }.map { [i, _1] }
    end
    assert_empty better
  end

  def test_links_are_the_best_pairs_first_whatever_the_engine_and_the_budget
    [[61, 143], [90, 37]].each do |sizes|
      left, right = sizes.map { texts(_1) }
      links = Madison.link(left, right, min_score: 0.15)

      assert_operator links.size, :>, 20
      assert_best_first mixed(left, right), links, 0.15
      assert_equal links, Madison.link(left, right, min_score: 0.15, memory: 20_000)
      assert_equal links, Madison.link(left, right, min_score: 0.15, engine: :cuda)
    end
  end

  def test_a_record_whose_first_candidates_are_taken_still_finds_one
    left, right = %w[l r].map { |side| Array.new(150) { "common #{side}#{_1}" } }
    links = Madison.link(left, right, min_score: 0.01, tokens: :words)

    assert_equal Array.new(150) { [_1, _1] }, (links.map { _1.first(2) })
  end

  def test_copies_are_linked_in_order_and_in_linear_time
    links = Madison.link((["n/a"] * 50_000) + ["fox"], ["fox", nil, ""] + (["N/A"] * 40_000))

    assert_equal Array.new(40_000) { [_1, _1 + 3, 1.0] } + [[50_000, 0, 1.0]], links
    assert_equal [[*40_000...50_000], [1, 2]], [links.unmatched_left, links.unmatched_right]
  end

  def test_many_gives_every_pair
    left, right = [70, 41].map { texts(_1) }
    scores = mixed(left, right)
    expected = left.each_index.to_a.product(right.each_index.to_a).select { |i, j| scores[i][j] >= 0.4321 }
    [nil, 9000].each do |memory|
      links = Madison.link(left, right, many: true, min_score: 0.4321, memory:)

      assert_equal expected, links.map { _1.first(2) }.sort
      assert_equal links.sort_by { |i, j, score| [i, -score, j] }, links
    end
  end

  def test_fields_are_weighed_and_same_is_demanded
    left, right = [80, 95].map do |count|
      Array.new(count) do
        { name: text(0..3, 12), "city" => text(0..1, 3), shop: ["A b", " a  B", "c", nil].sample(random: rng) }
      end
    end
    documents = (left + right).count { !"#{_1[:name]}#{_1["city"]}".empty? }
    names, cities = [:name, "city"].map do |key|
      cosines(left.map { _1[key] }, right.map { _1[key] }, documents, &:split)
    end
    scores = left.each_with_index.map do |a, i|
      right.each_with_index.map do |b, j|
        next 0 unless a[:shop].to_s.downcase.split == b[:shop].to_s.downcase.split

        ((3 * names[i][j]) + cities[i][j]) / (a["city"].empty? || b["city"].empty? ? 3 : 4)
      end
    end
    %i[native cuda].each do |engine|
      links = Madison.link(left, right, fields: { "name" => 3, city: 1 }, same: :shop, tokens: :words, min_score: 0.2,
                                        engine:)
      assert_best_first scores, links, 0.2
    end
  end

  def test_the_threshold_suits_lists_with_many_partners_few_or_none
    invented = InventedLists.new(rng)
    [invented.people(2000), invented.restaurants(800)].each do |lists|
      { 1 => 98, 0.5 => 97, 0.15 => 94 }.each do |share, least|
        thin = lists.thinned(share, rng)
        assert_operator thin.f1(Madison.link(thin.left, thin.right)), :>=, least, "with #{share} of the pairs"
      end
      apart = lists.thinned(0, rng)
      assert_operator Madison.link(apart.left, apart.right).size, :<=, apart.left.size / 50
    end
  end

  def test_the_luckiest_of_very_many_strangers_are_not_partners
    lists = InventedLists.new(rng).people(83_000)
    strangers = lists.truth.drop(3000).map { |_, j| lists.right[j] }

    assert_operator Madison.link(lists.left.first(3000), strangers).size, :<=, 15
  end

  def test_unrelated_lists_give_next_to_no_links
    left, right = %i[glosses lemmas].map { Corpora.texts(_1).sample(1500, random: rng) }

    assert_operator Madison.link(left, right).size, :<=, 15
    assert_operator Madison.link(left, right, many: true).size, :<=, 15
  end

  def test_the_threshold_allows_for_several_partners
    lists = InventedLists.new(rng).people(1200).thinned(0.4, rng)
    count = lists.right.size
    again = lists.right.map { _1.sub(/\d/, "x") }
    truth = lists.truth + lists.truth.map { |i, j| [i, j + count] }
    twice = InventedLists::Lists.new(lists.left, lists.right + again, truth)

    assert_operator twice.f1(Madison.link(twice.left, twice.right, many: true)), :>=, 95
  end

  def test_the_chosen_threshold_can_be_given_and_the_lists_swapped
    lists = InventedLists.new(rng).people(300).thinned(0.5, rng)
    links = Madison.link(lists.left, lists.right + (["one more"] * 99), min_score: :auto)

    assert_equal links, Madison.link(lists.left, lists.right + (["one more"] * 99), min_score: links.min_score)
    swapped = Madison.link(lists.right + (["one more"] * 99), lists.left)
    assert_equal links.map { |i, j, _| [j, i] }.sort, (swapped.map { _1.first(2) })
    assert_equal [links, links.min_score], Marshal.load(Marshal.dump(links)).then { [_1, _1.min_score] }
  end

  def test_an_explanation_adds_up_to_the_score
    links = Madison.link(["Sony PS-LX350H turntable (new)", "東京 タワー"], ["東京たわー", "sony pslx350h Turntables"])
    parts = links.explain(links.first)

    assert_equal [[0, 1], [1, 0]], (links.map { _1.first(2) })
    assert_equal %w[PS-LX350H turntable Sony], parts.keys
    assert_in_delta links.first.last, parts.values.sum, 1e-9
    assert_raises_with(IndexError, /lists of 2 and 2/) { links.explain([2, 0, 1.0]) }
  end

  def test_records_of_each_kind_and_empty_lists
    person = Struct.new(:name, :born)
    left = [{ name: "Ann Lee", born: 1970 }, ["Bo", nil, "Müller".encode("UTF-16LE")], person.new("Cy", 1980), :dee]

    assert_equal [3, 2, 1, 0], (Madison.link(left.each, ["dee", "cy 1980", "bo muller", "ann lee 1970"]).map { _1[1] })
    [[[], []], [["a"], []], [[""], [""]], [["?"], ["?"]]].each { assert_empty Madison.link(*_1) }
  end

  def test_a_table_is_its_rows_whatever_its_to_a_gives
    table = Struct.new(:rows) do
      def each(&) = rows.each(&)
      def to_a = ["header", *rows]
    end

    assert_equal [[0, 0, 1.0]], Madison.link(table.new(["fox"]), ["Fox"])
  end

  def test_progress_is_reported_and_can_stop_it
    seen = []
    Madison.link(texts(50), texts(60)) { |done, total| seen << [done, total] }

    assert(seen.all? { |done, total| done <= total } && seen.last.uniq.one?)
    assert_equal :stopped, Madison.link(texts(50), texts(60)) { break :stopped }
  end

  def test_mistakes_are_named
    {
      [TypeError, /list of records/] => ["a", {}],
      [TypeError, /left\[1\] is or holds Object/] => [["a", Object.new], {}],
      [ArgumentError, /row 0 is not valid UTF-8/] => [["\xFF"], {}],
      [ArgumentError, /write 0.8/] => [[], { min_score: 80 }],
      [ArgumentError, /no record of left has :nmae; the first has :name/] => [[{ name: "a" }], { fields: [:nmae] }],
      [TypeError, /need records that are Hashes/] => [["a"], { same: :city }],
      [ArgumentError, /weight must be from/] => [[], { fields: { name: 0 } }],
      [ArgumentError, /tokens must be one of/] => [[], { tokens: :letters }],
      [ArgumentError, /unknown keyword: :k/] => [[], { k: 1 }]
    }.each do |(type, message), (left, options)|
      assert_raises_with(type, message) do
        Madison.link(left, [], **options)
      end
    end
  end

  def test_it_loads_without_a_warning_before_or_after_rubycu
    [%w[rubycu], %w[rubycu madison], %w[madison rubycu]].each do |features|
      out, err, = run_ruby(*features.map { "-r#{_1}" }, "-e", 'p Madison.link(["a"], ["A"]), Madison::Index.new.size')

      assert_equal ["[[0, 0, 1.0]]\n0\n", ""], [out, err]
    end
  end
end
