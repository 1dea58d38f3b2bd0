# frozen_string_literal: true

require "test_helper"

# The examples of the CPU device's pages, and the bugs that those say it would report.
class CpuDevicePagesTest < Minitest::Test
  ENVIRONMENT = { "SGC_DEVICE" => "cpu", "SGC_CPU_CHECKS" => nil }.freeze

  def page(name) = File.read(File.join(ROOT, "docs", "#{name}.md"), encoding: "UTF-8")
  def code(name) = page(name).scan(/^```ruby\n(.*?)^```/m).join

  def test_the_test_of_a_sum_passes_and_each_named_bug_fails_it
    assert_match(/1 runs, \d+ assertions, 0 failures, 0 errors/, in_process(code("finding-bugs")))
    report = page("finding-bugs")[/^```text\n(.*?)^```/m, 1]
    { ["i < n", "i <= n"] => Regexp.new(Regexp.escape(report).gsub(/0x\h+|(?<=line\\ )\d+/) { "\\w+" }),
      ["atomicAdd(total, values[i])", "*total += values[i]"] => /global-memory race/,
      %w[zeros empty] => /nothing has written/ }.each do |change, expected|
      out, = run_ruby("-e", code("finding-bugs").sub(*change), env: ENVIRONMENT)
      assert_match expected, out
      assert_match(/1 failures, 0 errors/, out)
    end
  end

  def test_tuning_gives_the_values_shown_and_padding_cures_the_conflicts
    program = code("tuning").gsub(/^(.+) # => .+$/, 'p \1')
    out = in_process(program, env: ENVIRONMENT)
    assert_equal code("tuning").scan(/# => (.+)/).flatten, out.lines(chomp: true).first(2)
    assert_match(/1 runs, 1 assertions, 0 failures, 0 errors/, out)
    assert_equal "0\n", in_process(program.sub("[32][32]", "[32][33]"), env: ENVIRONMENT).lines[1]
  end
end
