# frozen_string_literal: true

require_relative "command_helper"
require_relative "invented_lists"

# `madison link`
class MadisonCommandLinkTest < Minitest::Test
  include CommandHelper

  def small
    theirs = [{ no: 7, firm: "zenith books", town: "york" }, { no: 8, firm: "ACME plumbing", town: "Hull", vip: true },
              { no: 9, firm: "Oak" }]
    [file("a.csv", "id,name,city\nA,Acme Plumbing Ltd,Leeds\nB,Zenith Books,York\nC,Blue Fern,Bath\n"),
     file("b.jsonl", theirs.map { JSON.generate(_1) }.join("\n")), "--id", "id", "--other-id", "no"]
  end

  def by_name = [*small, "-c", "name", "--other-column", "firm"]

  def people
    lists = InventedLists.new(rng).people(500).thinned(0.5, rng)
    file("truth.csv", "ours,theirs\n#{lists.truth.map { |i, j| "#{i + 1},#{j + 1}\n" }.join}")
    [lists, file("a.txt", lists.left.join("\n")), file("b.txt", lists.right.join("\n"))]
  end

  def test_it_gives_the_librarys_links_and_says_what_it_chose
    lists, *paths = people
    [[{}, []], [{ many: true }, ["--many"]], [{ tokens: :words }, %w[-t words]]].each do |options, switches|
      links = Madison.link(lists.left, lists.right, **options)
      found = records("link", *paths, *switches).map { _1.values_at("id", "match_id", "score") }

      assert_equal links.map { |i, j, score| [i + 1, j + 1, format("%.4f", score).to_f] }, found
      counts = "#{links.size} links; no partner for #{links.unmatched_left.size} of"
      assert_match(/chose --min-score #{links.min_score}0?\n.* #{counts}/, madison("link", *paths, *switches).err)
    end
    refute_match(/chose/, madison("link", *paths, "-s", 0.5).err)
  end

  def test_all_columns_and_the_unmatched
    assert_equal <<~CSV, output("link", *by_name, "--all-columns", "--unmatched").sub(/0\.\d{4}/, "S")
      id,text,match_id,match_text,score,left_id,left_name,left_city,right_no,right_firm,right_town,right_vip
      A,Acme Plumbing Ltd,8,ACME plumbing,S,A,Acme Plumbing Ltd,Leeds,8,ACME plumbing,Hull,true
      B,Zenith Books,7,zenith books,1.0000,B,Zenith Books,York,7,zenith books,york,
      C,Blue Fern,,,,C,Blue Fern,Bath,,,,
      ,,9,Oak,,,,,9,Oak,,
    CSV
    output("link", *by_name, "--unmatched", "-o", path("out.json"))
    found = JSON.parse(File.read(path("out.json"))).map { _1.values_at("id", "match_id") }
    assert_equal [["A", 8], ["B", 7], ["C", nil], [nil, 9]], found
  end

  def test_fields_and_same_under_other_names
    assert_equal [["B", 7]], id_pairs("link", *by_name, *%w[--same city --other-same town])
    fields = %w[--field name --field city --other-field firm --other-field town -s 0.3]
    assert_equal [0.4, 1.0], (records("link", *small, *fields).map { _1["score"].round(1) })
  end

  def test_explain_names_the_words
    assert_match(/\APlumbing 0\.\d\d, Acme 0\.\d\d\z/, records("link", *by_name, "--explain").dig(0, "tokens"))
  end

  def test_truth_gives_the_measures_and_the_best_threshold
    lists, *paths = people
    said = output("link", *paths, "-s", 0.8, "--truth", path("truth.csv"), "-o", path("out.csv"))
    links = Madison.link(lists.left, lists.right, min_score: 0.8)
    right = (links.map { _1.first(2) } & lists.truth).size
    figures = [100.0 * right / links.size, 100.0 * right / lists.truth.size, lists.f1(links)].map { format("%.1f", _1) }

    assert_equal figures, said.match(/0.8: precision (.*)%, recall (.*)%, F1 (.*)%/).captures
    best, f1 = said.match(/best is --min-score (\S+):.*F1 (.*)%/).captures.map(&:to_f)
    assert_in_delta f1, lists.f1(Madison.link(lists.left, lists.right, min_score: best)), 0.051
    [0.2, 0.3, 0.4, 0.5, 0.6].each do |min_score|
      assert_operator lists.f1(Madison.link(lists.left, lists.right, min_score:)), :<, f1 + 0.051
    end
    assert_equal links.size + 1, File.readlines(path("out.csv")).size
  end

  def test_truth_that_names_other_records
    result = madison("link", *by_name, "--truth", file("t.tsv", "A\t8\nC\t9\nZ\t7\n"))

    assert_match(/1 of 3 pairs, such as Z and 7, .* left out.*precision 50.0%, recall 50.0%/m, result.err)
    assert_refused 1, /it needs the --id of/, "link", *by_name, "--truth", file("t.csv", "a,b\n8,A\n")
    assert_refused 2, /overwrite/, "link", *by_name, "--truth", path("t.csv"), "-o", path("t.csv")
  end

  def test_the_histogram_counts_each_side_of_the_threshold
    lists, *paths = people
    above, below = output("link", *paths, "-s", 0.62, "--histogram", "-o", path("out.csv")).split(/^-+ threshold 0.62$/)
    scores = Madison.link(lists.left, lists.right, min_score: 0.1).map(&:last)

    counts = [above, below].map { |bars| bars.scan(/^\d.\d\d-\d.\d\d +(\d+)/).flatten.sum(&:to_i) }
    assert_equal scores.partition { _1 >= 0.62 }.map(&:size), counts
    assert_match(/^0.70-0.75 +#{scores.count { (0.7...0.75).cover?(_1) }} #+$/, above)
    nearest = scores.sort.reverse.partition { _1 >= 0.62 }.then { |ours, others| ours.last(5) + others.first(5) }
    assert_equal nearest.map { format("%.4f", _1) }, below.scan(/0\.\d{4}$/)
  end

  def test_mistakes_are_named
    {
      %w[link a] => /two files/, %w[link a b --metric dot] => /link takes no --metric/,
      %w[pairs a --many] => /takes no --many/,
      %w[link a b --field x -c y] => /--field or --column/, %w[link a b --field x:0] => /use --same/,
      %w[link a b --field x --field y --other-field z] => /one --other-field for each --field/,
      %w[pairs a -s auto --metric dot] => /for cosines/, %w[link a b -s most] => /invalid argument/
    }.each { |arguments, message| assert_refused 2, message, *arguments }
    assert_refused 1, /a.jsonl holds key-to-weight objects/, "link", file("a.jsonl", '{"a":1}'), file("b", "a")
  end
end
