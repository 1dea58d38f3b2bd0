# frozen_string_literal: true

require_relative "array_helper"

class ArrayLargeTest < ArrayTest
  SIZE = (2**31) + 1029

  def setup = gpu_only("arrays past 2^31 elements take gigabytes and billions of steps")

  def teardown = GC.start

  def test_arithmetic_views_and_reductions
    a = DeviceArray.ones(SIZE, dtype: :uint8)
    a[-2] = 9
    assert_equal [SIZE + 8, SIZE - 2, 1], [a.sum, a.argmax, a.reverse.argmax]
    assert_equal [[2, 10, 2], [9]], [(a + 1)[-3..].to_a, a[[SIZE - 2]].to_a]
    assert_equal [SIZE - 1, 9], [a.bincount[1], a[1..].reshape_view(nil, 4).max(0)[2]]
    assert_equal (SIZE + 8) % 256, a.cumsum[-1]
    assert_equal [1, 9], a.sort[-2..].to_a
  end

  def test_random_numbers_and_their_order
    a = DeviceArray.rand(SIZE, high: 255, dtype: :uint8, seed: 1)
    a[-5] = 255
    assert_in_delta 127, a[(2**31)..].mean, 12
    assert_equal SIZE - 5, a.argsort[-1]
  end
end
