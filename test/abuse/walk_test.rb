# frozen_string_literal: true

require "test_helper"
require "abuse/walk"

class WalkTest < Minitest::Test
  # Seeds 2 and 3 give an episode on one thread and one on three. `rake abuse` walks further, from any seed.
  def test_a_short_walk_finds_nothing
    outcome = Walk::Run.new(calls: 5000, seed: 2).call

    assert_empty outcome.findings, outcome.to_s
    assert_operator outcome.calls, :>=, 5000
    assert_includes 1000..4500, outcome.successes
  end
end
