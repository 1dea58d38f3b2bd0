# frozen_string_literal: true

require "test_helper"
require "json"
require "madison/cli"

# Runs the `madison` command in a scratch directory.
module CommandHelper
  EXE = File.join(TestHelper::ROOT, "exe", "madison")

  Result = Struct.new(:out, :err, :status)

  def setup
    @dir = Dir.mktmpdir("madison")
  end

  def teardown = FileUtils.remove_entry(@dir)

  def path(name) = File.join(@dir, name)
  def file(name, content) = path(name).tap { File.binwrite(_1, content) }

  # In this process, which is much quicker than starting another.
  def madison(*arguments, stdin: "")
    $stdin = Tempfile.create("stdin", binmode: true).tap { File.unlink(_1.path) }
    $stdin.write(stdin)
    $stdin.rewind
    status = nil
    out, err = capture_io { status = Madison::CLI.run(arguments.map(&:to_s)) }
    Result.new(out.force_encoding("UTF-8"), err.force_encoding("UTF-8"), status)
  ensure
    $stdin.close
    $stdin = STDIN
  end

  def output(...)
    result = madison(...)
    assert_equal 0, result.status, result.err
    result.out
  end

  def records(*arguments, **options) = output(*arguments, "-f", "jsonl", **options).lines.map { JSON.parse(_1) }
  def id_pairs(...) = records(...).map { _1.values_at("id", "match_id") }

  def assert_refused(status, pattern, *arguments, **options)
    result = madison(*arguments, **options)
    assert_equal [status, ""], [result.status, result.out], result.err
    assert_match pattern, result.err
  end
end
