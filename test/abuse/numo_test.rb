# frozen_string_literal: true

require "test_helper"
require "sgc/numo"

class NumoAbuseTest < Minitest::Test
  include SGC::Numo

  TYPES = [Int8, Int64, UInt8, UInt64, SFloat, DFloat, DComplex, Bit, RObject].freeze

  def test_any_arguments_give_a_result_or_an_error
    junk = [nil, true, -1, 0, 2, 2.5, Float::NAN, 2**70, :new, [], [0, 1], [[1], 2], 0..1, 1i, {}, Bit[1, 0],
            Int8[1, 0], DFloat[], SComplex[[1, 2]], RObject[:a]]
    outcomes = nil
    capture_io { outcomes = Array.new(6000) { outcome(junk.sample(rng.rand(3), random: rng).map(&:dup)) } }
    assert_includes outcomes, String
    assert_empty outcomes.uniq & [SystemStackError, NoMemoryError, NameError]
  end

  private

  def outcome(arguments)
    array = TYPES.sample(random: rng).new(*[[2, 2], [2], [], [0, 2]].sample(random: rng))
    name = (array.public_methods - Object.instance_methods).sort.sample(random: rng)
    array.public_send(name, *arguments).inspect.class
  rescue StandardError => e
    e.class
  end
end
