# frozen_string_literal: true

require "test_helper"

class MadisonDemoTest < Minitest::Test
  DEMO = File.join(ROOT, "examples", "demo.rb")

  def demo(files, *arguments)
    Dir.mktmpdir do |dir|
      files.each { |name, content| File.binwrite(File.join(dir, name), content) }
      out, err, status = run_ruby(DEMO, *arguments, env: { "WORDNET" => dir }, chdir: dir)
      [out + err, status.exitstatus]
    end
  end

  def test_it_launches_a_kernel_and_matches_definitions
    files = %w[noun verb adj adv].zip(["a red fox", "to run", "like a red fox", "slowly"]).to_h do |part, gloss|
      ["data.#{part}", "  1 licence\n00001740 03 n 01 word 0 000 | #{gloss}  \n"]
    end
    said, status = demo(files)

    assert_equal 0, status, said
    assert_includes said, "= [12.0, 24.0, 36.0]"
    assert_match(/each of 4 WordNet definitions.*s to index.*0\.81  a red fox\n +like a red fox\n/m, said)
  end

  def test_it_matches_the_lines_of_a_file
    said, = demo({ "mine" => "\uFEFFgreen tea\r\n\r\ncoffee\r\nTea, green\r\n".encode("UTF-16LE") }, "mine")

    assert_match(/each of 3 lines.*1\.00  green tea\n +Tea, green\n/m, said)
  end

  def test_it_says_what_is_missing
    assert_match(/Install wordnet-base/, demo({}).first)
    said, status = Open3.capture2e(File.join(ROOT, "bin", "demo"), "absent.txt")
    assert_equal ["bin/demo: cannot read the file absent.txt\n", 1], [said, status.exitstatus]
  end
end
