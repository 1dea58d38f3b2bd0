# frozen_string_literal: true

require_relative "array_helper"
require "json"

class ArrayNumpyTest < ArrayTest
  # Edge values, against the results that test/fixtures/array/generate.py stored.
  CASES = JSON.parse(File.read(File.join(ROOT, "test/fixtures/array/numpy.json"))).freeze
  EPSILONS = { float16: 2.0**-10, float32: 2.0**-23, float64: 2.0**-52 }.freeze
  TINIEST = { float16: 2.0**-24, float32: 2.0**-149, float64: 2.0**-1074 }.freeze

  CASES.each do |dtype, stored|
    define_method(:"test_#{dtype}_operations") do
      x = unpack(stored["values"])
      compare(stored["binary"]) { |name| x.reshape_view(nil, 1).public_send(name, x) }
      compare(stored["unary"]) { |name| x.public_send(name) }
    end

    define_method(:"test_#{dtype}_order") { assert_equal stored["argsort"], unpack(stored["values"]).argsort.to_a }

    if %w[int64 uint64 float16 float64].include?(dtype)
      define_method(:"test_#{dtype}_casts") do
        compare(stored["casts"]) { |name| unpack(stored["values"]).cast(name.to_sym) }
      end
    end

    next unless stored.key?("inexact_unary")

    define_method(:"test_#{dtype}_functions") do
      x = unpack(stored["values"])
      compare(stored["inexact_binary"], ulps: 8) { |name| x.reshape_view(nil, 1).public_send(name, x) }
      compare(stored["inexact_unary"], ulps: 8) { |name| x.public_send(name) }
    end
  end

  private

  def unpack((dtype, hex)) = DeviceArray.from_binary([hex].pack("H*"), dtype: dtype.to_sym)

  def compare(stored, ulps: 0)
    results = stored.to_h { |name, _| [name, yield(name)] }
    results.group_by { |_, result| result.dtype }.each_value do |group|
      group.zip(rows_of_one_kernel(group.map(&:last))) do |(name, result), actual|
        expected = unpack(stored[name])
        assert_equal expected.dtype, result.dtype, name
        assert_same_values expected.to_a, forgiven(expected, actual, ulps), name
      end
    end
  end

  # Compiling is most of this test's time, so results of one dtype are computed together.
  def rows_of_one_kernel(results)
    results.each_slice(6).flat_map do |some|
      next [some.first.to_a.flatten] if some.one?

      row = counting(some.size, *[1] * some.first.ndim)
      some.each_with_index.drop(1).reduce(some.first) do |rest, (one, n)|
        row.eq(n).where(one, rest)
      end.to_a.map(&:flatten)
    end
  end

  def forgiven(expected, actual, ulps)
    return actual if ulps.zero?

    expected.to_a.zip(actual).map do |want, got|
      slack = ulps * [want.finite? ? want.abs * EPSILONS[expected.dtype] : 0, TINIEST[expected.dtype]].max
      (want - got).abs <= slack ? want : got
    end
  end
end
