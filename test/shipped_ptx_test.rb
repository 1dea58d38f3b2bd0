# frozen_string_literal: true

require "test_helper"
require_relative "../rakelib/shipped_ptx"

class ShippedPtxTest < Minitest::Test
  %i[madison array].each do |name|
    define_method("test_the_checked_in_#{name}_ptx_was_built_from_the_present_source") do
      ptx = ShippedPtx.public_send(name)
      stamp, *body = File.readlines(ptx.path)
      assert_equal ptx.stamp(body.join), stamp, "run rake #{name}:ptx"
    end
  end

  def test_madison_suits_old_drivers_and_cards
    needs = File.read(ShippedPtx.madison.path).scan(%r{^// module (\w+)\n\.version 8\.0\n\.target (\w+)$}).to_h
    assert_equal %w[sm_50] * 3, needs.values_at("sparse", "dense", "filter_50")
  end

  def test_arrays_suit_old_drivers_and_cards
    needs = File.read(ShippedPtx.array.path).scan(%r{^// module (\w+)\n\.version (\S+)\n\.target (\w+)$})
    assert_equal ["8.0"], needs.map { _1[1] }.uniq
    newer = needs.reject { _1[2] == "sm_50" }.map(&:first)
    assert_equal %w[accumulate_f64_sm60 bincount_sm60], newer
    newer.each { |name| assert_includes needs, [name.delete_suffix("_sm60"), "8.0", "sm_50"] }
  end
end
