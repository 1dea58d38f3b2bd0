# frozen_string_literal: true

ENV["SGC_ARRAY_BACKEND"] = "cuda"

require_relative "../array/array_helper"

# The tests of the CUDA back end, at sizes that reach each of its plans. Those in test/array run on it too.
class CudaArrayTest < ArrayTest
  KERNELS = SGC.const_get(:Native)::ArrayKernels

  def teardown = KERNELS.choose(:soonest)

  private

  # The block's array, which must have the same bits whether it is interpreted or compiled. All NaNs count as one.
  def both_ways(message = nil)
    interpreted, compiled = %i[interpreted compiled].map do |kernels|
      KERNELS.choose(kernels)
      yield.evaluate
    end
    values = [interpreted, compiled].map { |result| result.to_a.flatten.map(&:to_s) }
    first = values.transpose.index { |a, b| a != b }
    assert_nil first, -> { "#{message}: interpreted and compiled give #{values.map { _1[first] }}" }
    KERNELS.choose(:interpreted)
    compiled
  end

  def floats(*shape, dtype: :float32, range: -4.0..4.0)
    DeviceArray.from(random_list(shape.reduce(1, :*), range), dtype:, shape:)
  end

  # The lists of elements along one axis of a matrix, made by Ruby alone.
  def lines(matrix, axis) = axis.zero? ? matrix.to_a.transpose : matrix.to_a

  def assert_all_close(expected, actual, tolerance)
    pairs = [expected, actual.to_a].map(&:flatten).transpose
    assert_empty pairs.reject { |want, got| (want - got).abs <= tolerance * [want.abs, 1].max }.first(3)
  end
end
