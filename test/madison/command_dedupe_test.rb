# frozen_string_literal: true

require_relative "command_helper"
require_relative "invented_lists"

# Fields, chosen thresholds, chains, and what `dedupe` and `groups` keep and write.
class MadisonCommandDedupeTest < Minitest::Test
  include CommandHelper

  HOTELS = "name,city\nParis Hilton,London\nLondon Hilton,Paris\n,Leeds\n,Leeds\nAcme,Leeds\nACME,leeds\nAcme,York\n"
  CHAIN = "a b c\na b c d\nb c d e\nc d e f\n"

  def groups(...) = records("groups", ...).group_by { _1["group"] }.values.map { |group| group.map { _1["id"] } }

  def test_fields_and_same_keep_different_records_apart
    hotels = file("a.csv", HOTELS)

    assert_equal [[1, 2], [3, 4], [5, 6]], groups(hotels, *%w[-c name -c city])
    [%w[--field name:3 --field city], %w[--field name --field city], %w[-c name --same city],
     %w[--same city]].each do |how|
      assert_equal [[5, 6]], groups(hotels, *how), how.inspect
      assert_equal HOTELS.sub("ACME,leeds\n", ""), output("dedupe", hotels, *how)
    end
  end

  def test_fields_score_alike_on_both_engines_and_in_every_command
    rows = Array.new(70) { Array.new(3) { |field| Array.new(rng.rand(0..2)) { "w#{rng.rand(9 - field)}" }.join(" ") } }
    table = file("a.csv", "n,a,b,c\n#{rows.map { "0,#{_1.join(",")}\n" }.join}")
    fields = %w[--field a --field b:2 --field c:0.5]
    pairs = records("pairs", table, *fields, "-s", 0.4, "--engine", "native")

    assert_operator pairs.size, :>, 20
    assert_equal pairs, records("pairs", table, *fields, "-s", 0.4, "--engine", "cuda")
    every = records("top", table, *fields, "-k", 70).select { _1["score"] >= 0.4 && _1["id"] < _1["match_id"] }
    assert_equal pairs, (every.sort_by { _1.values_at("id", "match_id") })
    assert_match(/\A\x89PNG/n, output("heatmap", table, *fields).b)
  end

  def test_same_only_leaves_pairs_out
    cities = Array.new(2) { Array.new(60) { rng.rand(3) } }
    paths = cities.each_with_index.map do |list, side|
      file("#{side}.csv", "name,city\n#{list.map { "w#{rng.rand(9)} w#{rng.rand(9)},#{_1}\n" }.join}")
    end
    [paths, paths.first(1)].each do |files|
      all = records("pairs", *files, "-c", "name", "-s", 0.3)
      expected = all.select { cities.first[_1["id"] - 1] == cities[files.size - 1][_1["match_id"] - 1] }

      assert_includes 20...all.size, expected.size
      assert_equal expected, records("pairs", *files, "-c", "name", "-s", 0.3, "--same", "city")
    end
  end

  def test_names_and_a_chosen_threshold_in_every_command
    lists = InventedLists.new(rng).people(600).thinned(0.3, rng)
    paths = [file("a.txt", lists.left.join("\n")), file("b.txt", lists.right.join("\n"))]
    both = file("both.txt", (lists.left + lists.right).join("\n"))
    output("index", paths.last, "-t", "names", "-o", path("b.madison"))
    [["top", *paths], ["pairs", *paths], ["search", path("b.madison"), "--queries", paths.first]].each do |command|
      found = id_pairs(*command, "-t", "names", "-s", "auto").map { |i, j| [i - 1, j - 1] }
      assert_operator lists.f1(found), :>=, 94, command.first
    end
    result = madison("dedupe", both, "-t", "names", "-s", "auto")
    chosen = result.err[/chose --min-score (\S+)/, 1]

    assert_in_delta lists.truth.size, File.readlines(both).size - result.out.lines.size, lists.truth.size / 10
    assert_equal groups(both, "-t", "names", "-s", chosen), groups(both, "-t", "names", "-s", "auto")
  end

  def test_no_chains_is_complete_linkage
    texts = Array.new(90) { Array.new(3) { "w#{rng.rand(14)}" }.push("n#{_1 % 70}").join(" ") }
    matrix = Madison::Matrix.from_texts(texts)
    pairs = matrix.pairs(min_score: 0.35).sort_by { |i, j, score| [-score, i, j] }.map { _1.first(2) }
    expected = Array.new(90) { [_1] }
    pairs.each_with_index do |pair, place|
      ours, theirs = pair.map { |row| expected.find { _1.include?(row) } }
      ours.concat(expected.delete(theirs)) if (ours.product(theirs).map(&:sort) - pairs[..place]).empty?
    end
    expected = expected.reject(&:one?).map(&:sort).sort

    assert_operator expected.size, :>, matrix.groups(min_score: 0.35).size
    assert_equal expected, matrix.groups(min_score: 0.35, chains: false)
    assert_equal expected.map { _1.map(&:succ) }, groups("-s", 0.35, "--no-chains", stdin: texts.join("\n"))
  end

  def test_no_chains_joins_many_copies_and_no_empty_records
    found = Madison::Matrix.from_texts(["a b c"] + (["a b", "", "x"] * 20_000)).groups(min_score: 0.1, chains: false)

    assert_equal [[0, *(1..60_000).step(3)], [*(3..60_000).step(3)]], found
  end

  def test_which_record_is_kept
    table = file("a.csv", "name,phone,mail\nfox,1, \nhen,,\nFox,2,b\nFOX,3,c\nfox,,\n")
    kept = %w[first last complete].map do |which|
      output("dedupe", table, "-c", "name", "--keep", which).lines(chomp: true).drop(1)
    end

    assert_equal [["fox,1, ", "hen,,"], ["hen,,", "fox,,"], ["hen,,", "Fox,2,b"]], kept
    json = %({"n":"fox","a":{"b":null}}\n{"n":"fox","a":{"b":0}}\n)
    assert_equal json.lines.last, output("dedupe", "-c", "n", "--keep", "complete", stdin: json)
  end

  def test_what_was_removed_and_why
    input = file("a.txt", CHAIN)
    scores = Madison::Matrix.from_texts(CHAIN.lines).scores.to_a.first(4)

    assert_equal "a b c\n", output("dedupe", input, "-s", 0.55, "--removed", path("gone.jsonl"))
    gone = File.readlines(path("gone.jsonl")).map { JSON.parse(_1) }
    expected = [2, 3, 4].zip(["matches", *["is chained through others to"] * 2]).map do |id, how|
      [id, 1, scores[id - 1].round(4), "#{how} the first record of its group"]
    end
    assert_equal expected, (gone.map { _1.values_at("id", "kept_id", "score", "reason") })
    [input, path("out.txt")].each do |name|
      assert_refused 2, /--removed/, "dedupe", input, "-o", path("out.txt"), "--removed", name
    end
  end

  def test_groups_writes_the_file_with_a_group_column
    table = file("a.csv", %(name;group\n"red\nfox";x\nhen;\nfox red;"a;b"\n))

    assert_equal %(name;group;group_2\n"red\nfox";x;1\nhen;;\nfox red;"a;b";1\n),
                 output("groups", table, "-c", "name", "--all-columns")
    assert_equal %({"n":"fox","k":[1],"group":1}\n{"n":"hen","group":null}\n{"n":"Fox","group":1}\n),
                 output("groups", "-c", "n", "--all-columns", stdin: %({"n":"fox","k":[1]}\n{"n":"hen"}\n{"n":"Fox"}\n))
    assert_equal "a,fox,1\nb,fox,1\n",
                 output("groups", "--no-header", "-c", 2, "--all-columns", stdin: "a,fox\nb,fox\n")
  end
end
