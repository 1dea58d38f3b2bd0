# frozen_string_literal: true

require "test_helper"
require "sgc/cu"

# What the tests of Ruby kernels share.
class RubyKernelTest < Minitest::Test
  include SGC::CU

  # Stores what a function gives for each pair, with its class.
  APPLY = SGC.kernel do |function, a, b, kinds, integers, floats|
    i = thread_index
    next if i >= a.size

    value = function.(a[i], b[i])
    case value
    when nil then kinds[i] = 0
    when Integer
      kinds[i] = 1
      integers[i] = value
    when Numeric
      kinds[i] = value.real? ? 2 : 3
      floats[i, 0] = value.real
      floats[i, 1] = value.imag
    else kinds[i] = value ? 4 : 5
    end
  end

  private

  def array(data, dtype = nil) = DeviceArray.from(data, dtype:)
  def zeros(*shape, dtype: :int64) = DeviceArray.zeros(*shape, dtype:)
  def wait = CUContext.synchronize

  # What the compiled function gives for each pair of numbers.
  def compiled(function, pairs)
    a, b = pairs.transpose.map { |column| array(column, column.all?(Integer) ? :int64 : nil) }
    results = [zeros(a.size), zeros(a.size), zeros(a.size, 2, dtype: :float64)]
    APPLY.call(function, a, b, *results, threads: a.size)
    rows = results.map(&:to_a).transpose
    rows.map { |kind, whole, parts| [nil, whole, parts[0], Complex(*parts), true, false][kind] }
  end

  # Runs the body of a block of `a` and `b` compiled, and as plain Ruby. With no tolerance, classes and bits must agree.
  def assert_means_the_same(body, pairs, tolerance: nil)
    function = SGC.function("|a, b|\n#{body}")
    pairs.zip(compiled(function, pairs)) do |pair, actual|
      expected = unwarned { function.call(*pair) }
      message = "for a, b = #{pair}:\n#{body}\n"
      next assert_equal(expected.inspect, actual.inspect, message) unless tolerance

      assert_in_delta 0, (expected - actual).abs, tolerance * [expected.abs, 1].max, message
    end
  end

  # What a kernel prints.
  def printed(kernel, *arguments, threads: 1)
    capture_subprocess_io do
      kernel.call(*arguments, block: threads)
      wait
    end.first
  end
end
