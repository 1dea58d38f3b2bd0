# frozen_string_literal: true

require "test_helper"
require_relative "../../rakelib/madison_ptx"

class MadisonPtxTest < Minitest::Test
  def test_the_checked_in_ptx_was_built_from_the_present_source
    stamp, *body = File.readlines(MadisonPtx::PATH)
    assert_equal MadisonPtx.stamp(body.join), stamp, "run rake madison:ptx"
  end

  def test_it_suits_old_drivers_and_cards
    assert_match(/^\.version 8\.0\n\.target sm_50$/, File.read(MadisonPtx::PATH))
  end
end
