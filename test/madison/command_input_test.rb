# frozen_string_literal: true

require_relative "command_helper"

# Files as people save them give the same result as clean ones, and doubtful ones a message with the line.
class MadisonCommandInputTest < Minitest::Test
  include CommandHelper

  ROWS = [%w[id désignation city], ["a", "Crème brûlée €5", "Köln"], ["b", "Crème brûlée, large", "Lyon"],
          ["c", "", "Bath"], ["d", "apple \"pie\"; warm", "Rome"], ["e", "apple pie\nwith crème", "Oslo"]].freeze

  def self.table(rows = ROWS, delimiter: ",", quote: /["\n#{delimiter}]/)
    rows.map { |row| "#{row.map { _1.match?(quote) ? "\"#{_1.gsub('"', '""')}\"" : _1 }.join(delimiter)}\n" }.join
  end

  CLEAN = table
  ENCODED = {
    bom: ->(text) { "\uFEFF#{text}" },
    utf16le: ->(text) { "\uFEFF#{text}".encode("UTF-16LE") },
    utf16be: ->(text) { "\uFEFF#{text}".encode("UTF-16BE") },
    windows1252: ->(text) { text.encode("Windows-1252") },
    crlf: ->(text) { text.gsub("\n", "\r\n") },
    cr: ->(text) { text.tr("\n", "\r") },
    decomposed: ->(text) { text.unicode_normalize(:nfd) },
    gzip: ->(text) { Zlib.gzip(text) },
    joined_gzips: ->(text) { Zlib.gzip(text.b[0, 20]) + Zlib.gzip(text.b[20..]) },
    no_last_line_end: :chomp.to_proc
  }.freeze
  LAID_OUT = {
    semicolons: table(delimiter: ";"),
    tabs: table(delimiter: "\t"),
    bars: table(delimiter: "|"),
    spaces_before_quotes: ROWS.map { |row| "#{row.map { "\"#{_1.gsub('"', '""')}\"" }.join(", ")}\n" }.join,
    all_quoted: table(quote: //),
    excel_hint: "sep=;\n#{table(delimiter: ";")}",
    title: "Desserts, by city\n\n#{CLEAN}",
    padded_title: "Désignation,,\n,,\n#{CLEAN}",
    empty_rows: "\n#{table(ROWS[0, 2])}\n,,\n  \n#{table(ROWS[2..])},,\n\n",
    empty_columns: table(ROWS.map { ["", *_1, "", ""] }),
    header_case: table([[" ID", "DÉSIGNATION ", "City"], *ROWS[1..]]),
    column_order: table(ROWS.map(&:reverse)),
    short_rows: table(ROWS.map { _1.last == "Bath" ? _1.first(1) : _1 }),
    joined_exports: table(ROWS[0, 3]) + "\uFEFF#{table([ROWS[0], *ROWS[3..]])}"
  }.freeze

  def top(content, name = "in.csv") = output("top", file(name, content), "--column", "désignation", "--id", "id")

  def test_the_clean_table_scores_as_the_library_does
    texts = ROWS[1..].map { _1[1] }.reject(&:empty?)
    expected = Madison::Matrix.from_texts(texts).top_k(k: 10).to_a.each_with_index.flat_map do |found, i|
      found.map { |j, score| [texts[i], texts[j], score.round(4)] }
    end
    found = records("top", file("in.csv", CLEAN), "-c", "désignation")

    assert_equal 8, found.size
    assert_equal expected, (found.map { _1.values_at("text", "match_text", "score") })
  end

  ENCODED.each do |name, change|
    define_method("test_table_lines_and_json_saved_with_#{name}") do
      lines = ROWS[1..4].map { "#{_1[1]}\n" }.join
      json = ROWS[1..].map { "#{JSON.generate(ROWS[0].zip(_1).to_h)}\n" }.join

      assert_equal top(CLEAN), top(change.call(CLEAN))
      assert_equal top(CLEAN), top(change.call(json), "in.jsonl")
      assert_equal output("top", stdin: lines), output("top", stdin: change.call(lines).b)
    end
  end

  LAID_OUT.each do |name, content|
    define_method("test_table_with_#{name}") do
      assert_equal top(CLEAN), top(content)
      assert_equal top(CLEAN), output("top", "-c", "désignation", "--id", "id", stdin: content)
    end
  end

  def test_an_empty_record_keeps_its_place_and_changes_no_score
    found = records("pairs", "-s", 0.1, stdin: "red fox\n\n  \nred hen\n\n")

    assert_equal [[1, 4]], (found.map { _1.values_at("id", "match_id") })
    assert_equal records("pairs", "-s", 0.1, stdin: "red fox\nred hen\n")[0]["score"], found[0]["score"]
    assert_equal [[1, 3]], id_pairs("pairs", file("a.csv", "n,name\n1,fox\n2,\n3,fox\n4,\n"), "-c", "name")
    assert_equal [[1, 4]], id_pairs("pairs", file("a.csv", "name\nfox\n\n\"\"\nfox\n"), "-c", "name")
    assert_equal [[1, 5]], id_pairs("pairs", file("a.jsonl", "{\"a\":1}\n\nnull\n{}\n{\"a\":2}\n"))
  end

  def test_an_empty_file_has_no_matches
    %w[a.txt a.csv a.jsonl].product(%w[top pairs groups]).each do |name, command|
      assert_empty records(command, file(name, ""))
    end
  end

  def test_columns_by_number_several_at_once_and_without_a_header
    table = file("a.csv", "x,ann,lee\ny,ann lee,\nz,ann,kim\n")

    assert_equal [%w[x y]], id_pairs("pairs", table, "--no-header", "-c", 2, "-c", 3, "--id", 1, "-s", 1)
    assert_equal [%w[x z]], id_pairs("pairs", table, "--no-header", "-c", 2, "--id", 1, "-s", 1)
    assert_equal [[1, 3]], id_pairs("pairs", "--no-header", stdin: "fox\n\nfox\n")
    assert_refused 1, /line 3: 3 cells/, "top", "--no-header", "-c", 2, stdin: "a,b\nc,d\ne,f,g\n"
    assert_refused 1, /there is no column "\uFFFD"/, "top", table, "-c", "\xFF"
  end

  def test_a_lone_column_needs_no_name_and_may_hold_commas
    table = file("a.csv", "name\nLee, Ann\nKim\nAnn Lee\nBo\n")

    assert_match(/comparing the column "name"/, madison("pairs", table).err)
    assert_equal ["Lee, Ann"], (records("pairs", table).map { _1["text"] })
    assert_equal [%w[p q]], id_pairs("pairs", file("b.csv", "Title\nid;name\np;fox\nq;fox\n"), "--id", "id")
  end

  def test_what_was_assumed_is_noted
    assert_match(/line 3 is taken as the header/, madison("top", "-c", "name", stdin: "Title\n\nid,name\n1,a\n").err)
    assert_match(/give --id id/, madison("top", file("a.jsonl", '{"id":1,"a":2}')).err)
    assert_match(/nothing in it to compare/, madison("top", "-c", "name", stdin: "id,name\n1,\n").err)
    assert_empty madison("top", "-c", "name", stdin: "\nid,name\n1,a\n").err
  end

  def test_another_encoding_is_named
    text = file("a.txt", "żółw łąka\nłąka żółw\n".encode("Windows-1250"))

    assert_match(/read as Windows-1252/, madison("pairs", text).err)
    assert_equal "żółw łąka", records("pairs", text, "--encoding", "windows-1250")[0]["text"]
    assert_refused 1, /line 1: this is not valid UTF-8/, "pairs", text, "--encoding", "utf-8"
    assert_refused 1, /"klingon" is not a known encoding/, "pairs", text, "--encoding", "klingon"
  end

  def test_json_lines_of_strings_fields_and_weights
    assert_equal [[1, 2]], id_pairs("pairs", file("a.jsonl", "\"a fox\"\n\"Fox, a\"\n"))
    assert_equal [[7, "x"]], id_pairs("pairs", "--id", "id", stdin: %({"id":7,"t":"fox"}\n{"id":"x","t":"fox"}\n))
    assert_equal [[1, 3]], id_pairs("pairs", "-c", "T", stdin: %({"t":"fox"}\n{"u":"fox"}\n{"t":"fox"}\n))
    [[%({"a":1,"b":2}\n{"b":8,"c":5}\n)],
     [%({"w":{"a":1,"b":2},"x":1}\n{"w":{"b":8,"c":5}}\n), "-c", "w"]].each do |json, *more|
      assert_in_delta 16, records("pairs", file("a.jsonl", json), "--metric", "dot", *more)[0]["score"]
    end
  end

  def test_doubtful_tables_are_refused_with_the_line
    {
      "id,name\n1,a\n2,b,c\n3,d\n" => /a.csv: line 3: 3 cells where the table has 2/,
      "id,name\n1,\"a\nb\"\n2,\"open\n3,c\n" => /line 4: a quotation mark opens/,
      "id,name\n1,\"open\n2,b\n3,\"c\"\n" => /line 2: a quotation mark opens/,
      "Title\nid,title\n1,a\n2,b\n" => /line 2: there is no column "name"; the columns are "id", "title"/,
      "name,x,name\n1,2,3\n" => /line 1: columns 1 and 3 are both called "name"/,
      "id,name\nPK\0\0" => /line 2: a NUL character/
    }.each { |content, message| assert_refused 1, message, "top", file("a.csv", content), "-c", "name" }
    assert_refused 1, /line 1: choose what to compare with --column.*"id", "name"/, "top",
                   file("a.csv", "id,name\n1,a\n")
  end

  def test_quotation_marks_can_be_plain_text
    table = file("a.tsv", "id\tname\n1\t\"nail 2\n2\tnail 2\"x\n")
    found = records("pairs", table, "-c", "name", "--no-quotes", "-s", 0.1)

    assert_equal [["\"nail 2", "nail 2\"x"]], (found.map { _1.values_at("text", "match_text") })
  end

  def test_doubtful_json_is_refused_with_the_line
    {
      %("a"\n{"a":\n) => /line 2: not JSON/,
      %("a"\n{"a":1}\n) => /line 2: texts and key-to-weight objects are mixed/,
      %({"a":1}\n{"a":1,"b":"2"}\n) => /line 2: "b" is not a number/,
      %({"a":1e300}\n) => /line 1: the weight of "a" is 1e\+?300/,
      %([[1,2]]\n) => /line 1: the record is \[1,2\]/,
      "#{"[" * 100_000}\n" => /line 1: not JSON/
    }.each { |content, message| assert_refused 1, message, "top", file("a.jsonl", content) }
    assert_refused 1, /there is no column "b"; the columns are "a"/, "top", "-c", "b", stdin: %({"a":"x"}\n)
    assert_refused 1, /line 2: the record has no field "id"/, "top", "--id", "id", stdin: %({"id":1,"a":"x"}\n{"a":"x"})
    assert_refused 1, /b.txt holds texts/, "top", file("a.jsonl", '{"a":1}'), file("b.txt", "a")
  end

  def test_a_record_past_the_limit_is_refused
    limit = 4 << 20

    assert_equal [[1, 2]], id_pairs("pairs", stdin: "a\na#{"." * (limit - 1)}\n")
    assert_refused 1, /line 2: the record is larger than the limit of 4 MiB/, "top", stdin: "a\n#{"a" * (limit + 1)}\n"
    assert_refused 1, /line 2: the record is larger/, "top", file("a.csv", "n\n\"#{"abc\n" * (limit / 3)}\"\n"), "-c",
                   "n"
    Timeout.timeout(20) { assert_refused 1, /line 1: a NUL/, "top", "/dev/zero" }
  end
end
