# frozen_string_literal: true

require_relative "helper"
require "sgc/minitest"

# What a profile counts on the CPU device. `bench/counts.rb` sets the same kernels beside ncu.
class PtxCountsTest < Minitest::Test
  include PtxHelper

  WARPS = 128
  # For each warp: sectors, uncoalesced accesses, bank conflicts and divergent branches.
  EXPECTED = { copy: [8, 0, 0, 0], shifted_copy: [9, 1, 0, 0], naive_transpose: [36, 1, 0, 0],
               tiled_transpose: [8, 0, 31, 0], padded_transpose: [8, 0, 0, 0], tiled_doubles: [8, 0, 30, 0],
               uneven_loop: [4, 0, 0, 3] }.freeze

  def launch(name)
    @arrays ||= Array.new(2) { zeros(4096, :float32).evaluate }
    kernel("tuning.cu", name.to_s).call(*@arrays, grid: 4, block: [32, 32])
    name
  end

  def test_the_counts_are_those_worked_out_by_hand
    cpu_only("only the CPU device counts")
    EXPECTED.each do |name, counts|
      lines = SGC.profile { launch(name) }.lines
      sums = %i[sectors uncoalesced bank_conflicts divergent_branches].map { lines.sum(&_1) }
      assert_equal counts.map { _1 * WARPS }, sums, name
    end
  end

  def test_instructions_are_counted_once_for_a_warp
    cpu_only("only the CPU device counts")
    lines = SGC.profile { run_ptx("add.u32 r, t, 1;", threads: 70) }.lines
    assert_equal [[nil, nil, 3 * 6]], lines.map { [_1.file, _1.line, _1.instructions] }
  end

  def test_counts_go_to_their_lines_and_launches
    profile = SGC.profile { %i[copy tiled_transpose tiled_transpose].each { launch(_1) } }
    return assert_empty(profile.lines) if gpu?

    line = File.readlines(fixture("ptx", "tuning.cu")).index { _1.include?("= tile[x][y]") } + 1
    conflicts = profile.lines.to_h { [_1.line, _1.bank_conflicts] }.reject { |_, count| count.zero? }
    assert_equal({ line => 2 * 31 * WARPS }, conflicts)
    assert_equal [0, 31 * WARPS, 31 * WARPS], profile.launches.last(3).map { _1.lines.sum(&:bank_conflicts) }
    assert_match(/Bank conflicts.*^ +\d+ +1024 +0 +7936 +0  \S*tuning\.cu:#{line}$/m, profile.to_s)
  end

  def test_assertions_pass_good_kernels_and_name_the_lines_of_others
    { assert_coalesced: :naive_transpose, assert_no_bank_conflicts: :tiled_transpose,
      assert_no_divergence: :uneven_loop }.each do |assertion, slow|
      assert_equal :padded_transpose, send(assertion) { launch(:padded_transpose) }
      assert_equal slow, send(assertion, at_most: 4000) { launch(slow) }
      next if gpu?

      assert_raises_with(Minitest::Assertion, /\d+ at \S*tuning\.cu:\d+/) { send(assertion) { launch(slow) } }
    end
  end
end
