# frozen_string_literal: true

require "test_helper"
require "sgc/cu"

# What the array tests share.
class ArrayTest < Minitest::Test
  include SGC::CU

  NAN = Float::NAN
  INF = Float::INFINITY

  private

  def array(data, dtype = nil) = DeviceArray.from(data, dtype:)

  # 0, 1, 2, ... in memory, made without a kernel.
  def counting(*shape, dtype: :int32) = DeviceArray.from((0...shape.reduce(1, :*)).to_a, dtype:, shape:)

  def random_list(count, range = -99..99) = Array.new(count) { rng.rand(range) }

  def single(number) = [number].pack("f").unpack1("f")

  # Every index of a shape, in row-major order.
  def indices(shape) = shape.reduce([[]]) { |heads, length| heads.product([*0...length]).map(&:flatten) }

  # Tells NaN and the two zeros apart, as `==` does not.
  def assert_same_values(expected, actual, message = nil)
    assert_equal expected.inspect, (actual.is_a?(DeviceArray) ? actual.to_a : actual).inspect, message
  end

  # Random floats in memory.
  def floats(*shape, dtype: :float32) = DeviceArray.from(random_list(shape.reduce(1, :*), -2.0..2.0), dtype:, shape:)

  # How many kernels, host programs and library calls the block makes, with the evaluation of its value.
  def launches(&) = SGC.profile(&).launches.size

  # How many distinct programs these launches ran. A compiled one has its program in a comment.
  def programs(launches) = launches.map { _1.source.scan(/v\d+: .*|out\d+ = .*/) }.uniq.size

  def assert_all_close(expected, actual, tolerance = 1e-5)
    expected, actual = [expected, actual].map { |values| values.to_a.flatten }
    assert_equal expected.size, actual.size
    assert_empty expected.zip(actual).reject { |x, y| (x - y).abs <= tolerance * [x.abs, 1].max }.first(3)
  end

  def doubler
    CUModule.compile(<<~CUDA).function("twice")
      __global__ void twice(int* x, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) x[i] *= 2;
      }
    CUDA
  end
end
