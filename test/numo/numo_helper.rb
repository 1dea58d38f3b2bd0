# frozen_string_literal: true

require_relative "../science/science_helper"
require "sgc/numo/replace"

# What the tests of SGC::Numo share.
class NumoTest < ScienceTest
  include Numo

  Linalg = Numo::Linalg
  INTEGERS = [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64].freeze
  REALS = [*INTEGERS, SFloat, DFloat].freeze
  NUMBERS = [*REALS, SComplex, DComplex].freeze
  # Whatever the run's own settings are.
  DEFAULTS = { "SGC_NUMO_SMALL" => nil, "SGC_ARRAY_BACKEND" => nil }.freeze

  private

  # Random elements, in a strided view, a view by index arrays, or neither.
  def narray(*shape, type: DFloat, range: nil)
    plain = NArray.cast(values(shape, type::DTYPE, range))
    case rng.rand(4)
    when 0 then plain
    when 1 then plain.reverse.dup.reverse
    when 2 then plain.transpose.dup.transpose
    else plain.reverse(0).dup[[*0...shape.first].reverse, *[true] * (shape.size - 1)]
    end
  end

  def assert_as_numpy(expression, results, slack = 1, **arrays)
    crossed = ->(value) { value.is_a?(NArray) ? value.to_device_array : value }
    assert_numpy expression, [results].flatten.map(&crossed), slack, **arrays.transform_values(&crossed)
  end

  def assert_narray(type, elements, actual) = assert_equal([type, elements], [actual.class, actual.to_a])

  def some(types) = types.sample(size(types.size, 3), random: rng)

  def replaced(program, env = {}) = in_process("require 'sgc/numo/replace'\n#{program}", env: { **DEFAULTS, **env })
end
