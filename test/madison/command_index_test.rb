# frozen_string_literal: true

require_relative "command_helper"

# `madison index` and `madison search`.
class MadisonCommandIndexTest < Minitest::Test
  include CommandHelper

  CUSTOMERS = "id,Name,city\nC1,Acme Plumbing,Leeds\nC2,Café Müller,Köln\nC3,Acme Plumbing,York\nC4,=Acme(),\n"

  def build(content = CUSTOMERS)
    output("index", file("in.csv", content), "--id", "id", "--field", "name:3", "--field", "city", "-o", path("i"))
    path("i")
  end

  def test_the_command_agrees_with_the_library
    index = Madison::Index.load(build)
    assert_equal [{ name: 3.0, city: 1.0 }, %w[C1 C2 C3 C4]], [index.fields, index.ids]
    expected = index.search({ name: "acme plumbng" }, k: 2).map { |id, score| [1, id, score.round(4)] }
    expected << [2, "C2", 1.0]
    assert_equal(expected, records("search", build, "acme plumbng", "MULLER CAFE", "-k", 2, "-s", 0.5)
                             .map { _1.values_at("id", "match_id", "score") })
    filtered = id_pairs("search", build, "acme", "--where", "City=York", "--where", "city=")
    assert_equal [[1, "C3"], [1, "C4"]], filtered.sort
    assert_includes output("search", build, "acme"), ",C4,'=Acme(),"
  end

  def test_queries_come_from_a_file_or_a_pipe
    queries = file("q.csv", "ref;city;name\nQ;York;acme plumbing\n")
    assert_equal [%w[Q C3]], id_pairs("search", build, "--queries", queries, "--id", "ref", "-k", 1)
    assert_equal [[1, "C1"]], id_pairs("search", build, "--queries", queries, "--column", "name", "-k", 1)
    assert_equal [[2, "C2"]], id_pairs("search", build, stdin: "\ncafe\n")
  end

  def test_lines_are_numbered
    output("index", file("in.txt", "red fox\nblue fox\n"), "-o", path("i"), "--tokens", "words")
    assert_equal [[1, 2]], id_pairs("search", path("i"), "blue")
  end

  def test_a_file_as_excel_saves_it_gives_the_same_index
    clean = File.binread(build)
    saved = "\uFEFF#{CUSTOMERS.unicode_normalize(:nfd).tr(",", ";").gsub("\n", "\r\n")}".encode("UTF-16LE")
    assert_equal clean, File.binread(build(saved))
  end

  def test_mistakes_are_named
    input = file("twice.csv", "id,name\n1,a\n1,b\n")
    assert_refused 1, /2 records have the id "1"/, "index", input, "--id", "id", "-o", path("i")
    assert_refused 2, /-o/, "index", input
    assert_refused 2, /overwrite/, "index", input, "-o", input
    assert_refused 2, /weight of name/, "index", input, "--field", "name:-1", "-o", path("i")
    assert_refused 2, /search takes no --field$/, "search", build, "a", "--field", "name"
    assert_refused 2, /made with --tokens names/, "search", build, "a", "--tokens", "words"
    assert_refused 1, /not a Madison index/, "search", input, "a"
    assert_refused 2, /no field town; it has name, city/, "search", build, "a", "--where", "town=x"
    assert_refused 2, /overwrite/, "search", build, "a", "-o", path("i")
  end

  def test_abbreviations_keep_their_meaning
    assert_equal output("top", "-f", "tsv", stdin: "a\na\n"), output("top", "--f", "tsv", "--q", stdin: "a\na\n")
  end
end
