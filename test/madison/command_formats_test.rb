# frozen_string_literal: true

require_relative "command_helper"

# Workbooks, archives, JSON and encodings, in and out.
class MadisonCommandFormatsTest < Minitest::Test
  include CommandHelper

  SCRIPT = File.join(__dir__, "workbook.py")
  TABLE = "id,name,phone\n007,Acme Ltd,+4411\n8,=Zenith(),\n9,ACME ltd,-3\n"
  KEPT = [%w[id name phone], ["007", "Acme Ltd", "+4411"], ["8", "=Zenith()"]].freeze

  def python(*arguments, **options)
    out, status = Open3.capture2("python3", *arguments, **options)
    assert_predicate status, :success?
    out
  end

  def workbook(name, sheets) = path(name).tap { python(SCRIPT, "write", _1, stdin_data: JSON.generate(sheets)) }
  def rows_of(name) = JSON.parse(python(SCRIPT, "read", path(name)))
  def text_of(name) = File.read(path(name), encoding: "UTF-8")

  def dedupe(input, name, *more)
    output("dedupe", input, "-c", "name", "-o", path(name), *more)
    name
  end

  def test_a_workbook_reads_as_its_table_does
    rows = [["Customers"], [], [nil, "ID", "Name"], [nil, 4411, "Café\nMüller"], [],
            [nil, "x", "müller café", "a note"], [nil, 2.5, 1999]]
    book = workbook("a.xlsx", "Notes" => [["nothing here"]], "List" => rows)
    expected = output("top", "-c", "name", "--id", "id",
                      stdin: %(id,name\n4411,"Café\nMüller"\nx,müller café\n2.5,1999\n))

    assert_equal 3, expected.scan("1.0000").size + 1
    [[book], [file("a.xlsx.gz", Zlib.gzip(File.binread(book)))], ["-"]].product(%w[list 2]).each do |(name), sheet|
      assert_equal expected,
                   output("top", name, "-c", "name", "--id", "id", "--sheet", sheet, stdin: File.binread(book))
    end
    assert_refused 1, /no column "name"; the columns are "nothing here"/, "top", book, "-c", "name"
    assert_match(/reading the sheet "Notes"; --sheet/, madison("top", book).err)
    assert_refused 1, /line 2: the record is larger/, "top", workbook("b.xlsx", "S" => [["a"], ["a" * (5 << 20)]])
    assert_refused 1, /no sheet "Other"; the sheets are "Notes", "List"/, "top", book, "--sheet", "Other"
  end

  def test_a_workbook_keeps_its_numbers_dates_and_texts
    rows = [%w[name n day ok code], ["fox", 1.5, { "days" => 45_000 }, true, "007"], ["Fox", 2],
            ["=hen()", -3, { "days" => 45_000.5 }]]
    book = workbook("a.xlsx", "S" => rows)

    assert_equal rows.values_at(0, 1, 3), rows_of(dedupe(book, "out.xlsx"))
    assert_equal "name,n,day,ok,code\nfox,1.5,2023-03-15,true,007\n'=hen(),-3,2023-03-15 12:00:00,,\n",
                 text_of(dedupe(book, "out.csv"))
  end

  def test_the_extension_gives_the_format_of_a_table
    table = file("in.csv", TABLE)
    objects = [{ "id" => "007", "name" => "Acme Ltd", "phone" => "+4411" },
               { "id" => "8", "name" => "=Zenith()", "phone" => "" }]

    assert_equal KEPT, rows_of(dedupe(table, "out.XLSX"))
    assert_equal TABLE.lines.first(3).join, Zlib.gunzip(File.binread(path(dedupe(table, "out.csv.gz"))))
    assert_equal "id\tname\tphone\n007\tAcme Ltd\t'+4411\n8\t'=Zenith()\t\n", text_of(dedupe(table, "out.tsv"))
    assert_equal TABLE.lines.first(3).join.tr(",", "\t"), text_of(dedupe(table, "out.tsv", "--no-apostrophe"))
    assert_equal objects, JSON.parse(text_of(dedupe(table, "out.json")))
    assert_equal objects, (text_of(dedupe(table, "out.jsonl")).lines.map { JSON.parse(_1) })
  end

  def test_the_extension_gives_the_format_of_json_and_lines
    objects = [{ "name" => "fox", "id" => 12_345_678_901_234_567, "tags" => ["a", { "b" => 1 }] }, { "name" => "Fox" },
               { "n" => 1.5, "name" => "hen" }]
    array = file("in.json", JSON.pretty_generate(objects))

    assert_equal objects.values_at(0, 2), JSON.parse(text_of(dedupe(array, "out.json")))
    assert_equal objects.values_at(0, 2), (text_of(dedupe(array, "out.jsonl")).lines.map { JSON.parse(_1) })
    assert_equal [%w[name id tags n], ["fox", "12345678901234567", %(["a",{"b": 1}])], ["hen", nil, nil, 1.5]],
                 rows_of(dedupe(array, "out.xlsx"))
    output("dedupe", file("in.txt", "a, b\nb a\nc\n"), "-o", path("out.csv"))
    assert_equal %(text\n"a, b"\nc\n), text_of("out.csv")
  end

  def test_reports_in_a_workbook_and_in_an_archive
    table = file("in.csv", "id,name\n+4411,=fox\n012,fox\n")
    %w[out.xlsx out.jsonl.gz].each { output("pairs", table, "--id", "id", "-o", path(_1)) }

    assert_equal [%w[id text match_id match_text score], ["+4411", "=fox", "012", "fox", 1]], rows_of("out.xlsx")
    assert_equal "+4411", JSON.parse(Zlib.gunzip(File.binread(path("out.jsonl.gz"))))["id"]
    assert_includes output("pairs", table, "--id", "id", "--no-apostrophe"), "\n+4411,=fox,012"
  end

  def test_a_name_for_another_format_is_refused
    input = file("in.txt", "fox\n#{"fox " * 9000}\n")
    { "dedupe" => "o.xls", "pairs" => "o.parquet", "groups" => "o.csv.zip", "heatmap" => "o.jpg", "index" => "o.csv" }
      .each do |command, name|
      assert_refused 2, /#{Regexp.escape(File.extname(name))}/, command, input, "-o",
                     path(name)
    end
    assert_refused 2, /does not suit/, "top", input, "-f", "csv", "-o", path("o.xlsx")
    assert_refused 1, /row 2 has a text of more than the 32,767/, "top", input, "-o", path("o.xlsx")
    assert_equal ["in.txt"], Dir.children(@dir)
  end

  def test_json_arrays_and_nested_fields
    people = [{ who: { id: 7, name: "Ann Lee" }, jobs: [{ at: "Acme" }, { at: "Zenith" }], "a.b": "x" }, nil,
              { who: { id: "b", name: "lee, ann" }, jobs: [{ at: "Zenith" }], "a.b": "x", tags: %w[ann lee] }]
    [JSON.generate(people), JSON.pretty_generate(people), people.map { JSON.generate(_1) }.join("\n")].each do |json|
      assert_equal [[7, "b"]], id_pairs("pairs", file("a.json", json), "-c", "who.name", "--id", "who.id")
      assert_equal [[1, 3]], id_pairs("pairs", "-c", "a.b", stdin: json)
      texts = [%w[jobs.at], %w[jobs.0.at tags]].map do |names|
        records("top", "-c", "a.b", *names.flat_map { ["-c", _1] }, stdin: json).map { _1["text"] }
      end
      assert_equal [["x Acme Zenith", "x Zenith"], ["x Acme", "x Zenith ann lee"]], texts
      assert_refused 1, /no column "name"; the columns are "a.b", "jobs.at", "who.id", "who.name"/, "top", "-c",
                     "name", stdin: json
    end
  end

  def test_a_long_array_is_read_in_pieces_and_a_broken_one_refused_with_its_line
    texts = Array.new(3000) { "é#{_1 % 2999} #{"." * rng.rand(200)}" }

    assert_equal [[1, 3000]], id_pairs("pairs", file("a.json", JSON.generate(texts)))
    {
      %([\n"a",\n{"b":\n}]) => /line 4: not JSON/, %([\n"a"\n"b"]) => /line 3: not JSON: a comma is missing/,
      %(["a",\n"b") => /line 2: not JSON: the array is not closed/, %(["a"]\n["b"]) => /line 2: not JSON: more follows/,
      %([\n"#{"a" * (5 << 20)}"]) => /line 2: the record is larger/
    }.each { |json, message| assert_refused 1, message, "top", file("a.json", json) }
  end

  def test_encodings_by_the_names_that_people_use
    {
      %w[cp932 Windows-31J sjis Shift-JIS] => ["東京 髙島屋", "Windows-31J"],
      %w[macroman mac_roman] => ["Müller café", "macRoman"],
      %w[cp1251 windows1251 1251] => %w[Москва Windows-1251], %w[latin-1 ISO8859-1 ansi] => %w[Müller ISO-8859-1],
      %w[cp949 euckr] => %w[서울 CP949], %w[cp936 gbk] => %w[北京 GBK],
      %w[utf16 UTF_16LE] => %w[é UTF-16LE], %w[utf-8-sig utf8] => %w[é UTF-8]
    }.each do |names, (text, encoding)|
      bytes = "#{text}\n#{text}\n".encode(encoding)
      names.each { assert_equal text, records("pairs", "--encoding", _1, stdin: bytes).dig(0, "text"), _1 }
    end
    paths = [file("a.txt", "東京\n"), file("b.txt", "東京\n".encode("Windows-31J"))]
    assert_equal [[1, 1]], id_pairs("link", *paths, "--other-encoding", "cp932")
  end

  def test_a_file_that_mixes_encodings_stops_with_its_line
    good = "Müller\n".b
    {
      "#{"Müller\n" * 20_000}Caf\xC3\n".b => /line 20001: a byte here is not UTF-8, but line 1 has UTF-8/,
      "a\r\nCaf\xE9\r\n#{"b\r\n" * 50_000}".b + good => /line 2: .* but line 50003/,
      "M\xC3\xBCller Caf\xC3\n".b => /line 1: .*mixes encodings/
    }.each { |bytes, message| assert_refused 1, message, "dedupe", stdin: bytes }
    quoted = "„groß“\n«\u00A0été\u00A0»\n"
    assert_equal quoted, output("dedupe", stdin: quoted.encode("Windows-1252"))
  end

  def test_quotation_marks_that_swallow_rows_are_refused
    tsv = %(a\tb\n1\t"Al\n2\tAcme\n3\tAcme\n4\tTV 24"\n)
    [tsv, tsv.tr("\t", ","), %(a\tb\n1\t"Al\n2\tTV 24"\n)].each do |table|
      assert_refused 1, /line 2: .*runs on to line \d.*--no-quotes.*--multiline/, "pairs", "-c", "b", stdin: table
    end
    assert_equal [[2, 3]], id_pairs("pairs", "-c", "b", "--no-quotes", stdin: tsv)
    assert_equal tsv, output("dedupe", "-c", "b", "--multiline", stdin: tsv)
    address = %(a,b\n1,"Acme\n12 High St, Flat 2\nLeeds, UK"\n)
    assert_equal address, output("dedupe", "-c", "b", stdin: address)
  end

  def test_backslashes_before_quotation_marks
    table = %(id,name\n1,"TV 24\\" wide, \\\\ black"\n2,"tv 24 wide black"\n)

    assert_equal %(TV 24" wide, \\ black),
                 records("pairs", "-c", "name", "--escaped-quotes", stdin: table).dig(0, "text")
    assert_refused 1, /line 2: .*--escaped-quotes/, "pairs", "-c", "name", stdin: table
    assert_match(/line 2 has .*--escaped-quotes/, madison("pairs", "-c", "name", stdin: table.sub(", ", " ")).err)
  end

  def test_a_damaged_archive_is_refused
    packed = Zlib.gzip("fox\n" * 1000)
    book = File.binread(workbook("a.xlsx", "S" => [["fox"]]))

    assert_refused 1, /a.gz: the archive is damaged or cut short/, "top", file("a.gz", packed[0..-12])
    assert_refused 1, /b.xlsx: the archive is damaged/, "top", file("b.xlsx", book[0, 400])
    python("-m", "zipfile", "-c", path("a.zip"), path("a.gz"))
    assert_refused 1, /not an .xlsx workbook.*unpack a zip/, "top", path("a.zip")
  end

  def test_an_archive_that_unpacks_past_the_limit_is_refused
    python("-c", <<~PYTHON, path("big.xlsx"))
      import sys, zipfile
      with zipfile.ZipFile(sys.argv[1], "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
          with archive.open("xl/sharedStrings.xml", "w") as member:
              for _ in range(513): member.write(bytes(1 << 20))
    PYTHON
    [path("big.xlsx"), file("big.gz", Zlib.gzip("a\n" * (1 << 19)) * 600)].each do |archive|
      assert_refused 1, /unpacks to more than the limit of 512 MiB and 100 times its size/, "top", archive
    end
  end
end
