# frozen_string_literal: true

require_relative "command_helper"

# The commands, their output, and their refusals.
class MadisonCommandTest < Minitest::Test
  include CommandHelper

  ANIMALS = "red fox\nblue whale\nfox red\nred hen\nwhale blue\n"

  def random_texts(count) = Array.new(count) { Array.new(rng.rand(1..4)) { "w#{rng.rand(12)}" }.join(" ") }

  def test_top_and_pairs_of_two_files_weigh_tokens_by_both
    ours = random_texts(23)
    theirs = random_texts(31)
    scores = Madison::Matrix.from_texts(ours + theirs).scores.to_a.each_slice(54).first(23).map { _1.drop(23) }
    paths = [file("a.txt", ours.join("\n")), file("b.txt", theirs.join("\n"))]

    pairs = records("pairs", *paths, "-s", 0.01)
    assert_equal scores.flatten.count(&:positive?), pairs.size
    pairs.each { assert_in_delta scores[_1["id"] - 1][_1["match_id"] - 1], _1["score"], 1e-4 }

    records("top", *paths, "-k", 2).group_by { _1["id"] }.each do |id, found|
      assert_equal ours[id - 1], found[0]["text"]
      scores[id - 1].select(&:positive?).max(2).zip(found) { |score, one| assert_in_delta score, one["score"], 1e-4 }
    end
  end

  def test_groups_of_one_file_and_of_two
    assert_equal "group,id,text\n1,1,red fox\n1,3,fox red\n2,2,blue whale\n2,5,whale blue\n",
                 output("groups", stdin: ANIMALS)
    assert_equal "group,file,id,text\n1,1,2,hen\n1,2,1,HEN\n",
                 output("groups", file("a", "fox\nhen"), file("b", "HEN\nowl"))
  end

  def test_dedupe_keeps_everything_but_the_later_records_of_a_group
    kept = "Farm\nname;n\n\"red\nfox\";1\n;2\n;3\nhen;5"
    result = madison("dedupe", file("a.csv", kept.sub("hen", "\"fox\nred\";4\nhen")), "-c", "name")

    assert_equal [kept, "madison: kept 4 of 5 records\n"], [result.out, result.err.lines.last]
    assert_empty madison("dedupe", "-q", stdin: ANIMALS).err
  end

  def test_trigrams_find_typos
    assert_empty id_pairs("pairs", "-s", 0.5, stdin: "Mississippi\nMissisippi\n")
    assert_equal [[1, 2]], id_pairs("pairs", "-s", 0.5, "-t", "trigrams", stdin: "Mississippi\nMissisippi\n")
  end

  def test_engines_and_budgets_agree
    text = random_texts(40).join("\n")

    assert_equal output("pairs", "--engine", "native", stdin: text),
                 output("pairs", "--engine", "cuda", "--memory", 1, stdin: text)
  end

  def test_each_output_format
    text = "a, \"b\"\nb\ta\n"
    {
      "csv" => "id,text,match_id,match_text,score\n1,\"a, \"\"b\"\"\",2,b\ta,1.0000\n",
      "tsv" => "id\ttext\tmatch_id\tmatch_text\tscore\n1\t\"a, \"\"b\"\"\"\t2\t\"b\ta\"\t1.0000\n",
      "jsonl" => %({"id":1,"text":"a, \\"b\\"","match_id":2,"match_text":"b\\ta","score":1.0000}\n)
    }.each do |format, expected|
      assert_equal expected, output("pairs", "-f", format, stdin: text)
      assert_empty output("pairs", file("in", text), "-o", path("out.#{format}"))
      assert_equal expected, File.read(path("out.#{format}"))
    end
    assert_match(/\A\uFEFFid,/, output("pairs", "--bom", stdin: text))
  end

  def test_a_table_is_aligned_cut_and_free_of_control_characters
    lines = output("pairs", "-f", "table", "-s", 0.1, stdin: "東京 \e[2Jfox\nfox 東京 #{"." * 300}\n").lines(chomp: true)

    assert_equal [160, 160, 160], ([lines[0].ljust(160), *lines[1..]].map { _1.size + _1.count("東京") })
    assert_match(/\A1   東京  \[2Jfox +2 .*…  0\.\d{4}\z/, lines[2])
  end

  def test_text_like_a_formula_stays_text
    table = file("a.csv", "id,name\n-5,=1+2\n@b,+1-2\nc,-1+2\n")

    assert_equal "group,id,text\n1,-5,'=1+2\n1,'@b,'+1-2\n1,c,'-1+2\n", output("groups", table, "--id", "id")
    assert_equal "=1+2", records("groups", table, "--id", "id")[0]["text"]
  end

  def test_output_never_overwrites_an_input
    input = file("in.txt", ANIMALS)
    File.symlink(input, path("soft"))
    File.link(input, path("hard"))

    [input, path("./in.txt"), path("soft"), path("hard")].each do |name|
      assert_refused 2, /would overwrite the input/, "top", file("other", "a"), input, "-o", name
    end
    assert_equal ANIMALS, File.read(input)
  end

  def test_output_is_whole_or_untouched
    File.chmod(0o640, file("out.csv", "before"))
    File.symlink("out.csv", path("link.csv"))

    assert_refused 1, /NUL/, "top", file("bad", "\0"), "-o", path("out.csv")
    assert_equal ["before", %w[bad link.csv out.csv]], [File.read(path("out.csv")), Dir.children(@dir).sort]
    output("groups", file("in", ANIMALS), "-o", path("link.csv"))
    assert_equal [5, 0o640], [File.readlines(path("out.csv")).size, File.stat(path("out.csv")).mode & 0o777]
    assert_predicate File.lstat(path("link.csv")), :symlink?
  end

  def test_file_problems_name_the_file
    assert_refused 1, /\Amadison: .*absent: No such file or directory$/, "top", path("absent")
    assert_refused 1, /Is a directory/, "top", @dir
    assert_refused 1, /nowhere: No such file/, "top", file("in", ANIMALS), "-o", path("nowhere/out.csv")
    assert_refused 1, /No space left/, "top", path("in"), "-o", "/dev/full"
  end

  def test_command_line_mistakes
    {
      [] => /name a command/, %w[tops] => /"tops" is not a command/, %w[top --nope] => /invalid option/,
      %w[top -k 0] => /-k must be above 0/, %w[top -k many] => /invalid argument/,
      %w[pairs -k 3] => /pairs takes no -k/,
      %w[pairs -s 80] => /write 0.8/, %w[top a b c] => /one file or two/, %w[top - -] => /only once/,
      %w[dedupe a b] => /one file/, %w[top a --other-id x] => /second file/, %w[top -t letters] => /invalid argument/
    }.each { |arguments, message| assert_refused 2, message, *arguments }
  end

  def test_help_and_version
    assert_match(/Usage: madison.*--min-score.*Examples:.*4 MiB/m, output("--help"))
    assert_equal output("--help"), output("top", "-h")
    assert_equal "madison #{SGC::VERSION}\n", output("--version")
  end

  def test_heatmap
    output("heatmap", file("in.txt", ANIMALS), "-o", path("map.png"), "--title", "Animals")

    assert_match(/\A\x89PNG.*Animals.*5 \xC3\x97 5 cosine/mn, File.binread(path("map.png")))
    assert_equal File.binread(path("map.png")), output("heatmap", path("in.txt"), "--title", "Animals").b
  end
end
