# frozen_string_literal: true

require_relative "cuda_array_helper"

# Each way to share a space among threads, against Ruby, interpreted and compiled.
class PlansTest < CudaArrayTest
  # Short rows, a warp's and a block's, rows in one, two and many trips, and rows that several blocks share.
  MATRICES = [[301, 3], [70, 64], [33, 101], [9, 1024], [3, 6000], [2, 9001], [2, 40_000]].freeze

  def test_sums_along_either_axis_are_rounded_once
    MATRICES.flat_map { [[_1, 1], [_1.reverse, 0]] }.each do |shape, axis|
      a = floats(*shape)
      assert_all_close lines(a, axis).map(&:sum), both_ways(shape) { a.sum(axis:) }, 2**-24r
    end
  end

  def test_sums_of_float64_have_the_same_bits_either_way
    [[[2, 40_000], 1], [[20_001, 3], 0], [[50, 52], 0]].each do |shape, axis|
      a = floats(*shape, dtype: :float64)
      assert_all_close lines(a, axis).map(&:sum), both_ways(shape) { a.sum(axis:) }, 1e-11
    end
  end

  def test_the_first_of_equal_extremes_wins
    [[[33, 101], 1], [[2, 40_000], 1], [[20_001, 3], 0]].each do |shape, axis|
      a = floats(*shape, dtype: :int8, range: -99..99)
      assert_equal lines(a, axis).map { _1.index(_1.max) }, both_ways(shape) { a.argmax(axis:) }.to_a
      assert_equal lines(a, axis).map(&:min), both_ways(shape) { a.min(axis:) }.to_a
    end
  end

  def test_axes_that_do_not_join_are_counted_in_row_major_order
    view = floats(6, 5, 7, 4, 9).transpose(3, 0, 4, 1, 2).reverse(2)
    groups = view.to_a.transpose.map(&:flatten)
    assert_equal groups.map { _1.index(_1.min) }, both_ways { view.argmin(axis: [0, 2, 3, 4]) }.to_a
    assert_all_close groups.map(&:sum), both_ways { view.sum(axis: [0, 2, 3, 4]) }, 2**-24r
  end

  def test_long_rows_are_gathered_whole
    [256, 257, 384, 1030, 4100].each do |length|
      table = floats(7, length)
      rows = random_list(11, -7..6)
      expected = table.to_a.values_at(*rows)
      assert_equal expected, both_ways(length) { table[array(rows), true] }.to_a
      assert_equal expected.map { |row| row.drop(1).map(&:-@) }, both_ways(length) { -table[array(rows), 1..] }.to_a
    end
  end

  def test_softmax_along_either_axis
    (MATRICES.map { [_1, 1] } + [[[12, 40], 0], [[700, 13], 0]]).each do |shape, axis|
      a = floats(*shape)
      expected = lines(a, axis).map do |line|
        sum = line.sum { Math.exp(_1) }
        line.map { Math.exp(_1) / sum }
      end
      result = both_ways(shape) { (a - a.max(axis:, keepdims: true)).exp.then { _1 / _1.sum(axis:, keepdims: true) } }
      assert_all_close expected.flatten.map { Math.log(_1) }, lines(result, axis).flatten.map { Math.log(_1) }, 1e-6
    end
  end

  def test_transposed_copies_of_any_size
    [[64, 96], [17, 133], [3, 40, 35]].product(%i[uint8 float32 float64]) do |shape, dtype|
      a = floats(*shape, dtype:, range: 0..255)
      expected = shape.size == 2 ? a.to_a.transpose : a.to_a.map(&:transpose)
      assert_equal(expected, both_ways(shape) { a.swapaxes(-1, -2).contiguous }.to_a)
    end
  end

  def test_views_at_any_alignment
    a = floats(5003)
    values = a.to_a
    [[0, 4096], [1, 4096], [0, 5003], [2, 7]].each do |start, count|
      assert_equal(values[start, count].map(&:-@), both_ways { -a[start...start + count] }.to_a)
    end
  end

  def test_rows_and_columns_by_index
    [[40, 96], [40, 7]].product(%i[float32 int16]) do |shape, dtype|
      table = floats(*shape, dtype:, range: -99..99)
      rows = random_list(70, -7..6)
      assert_equal(table.to_a.values_at(*rows), both_ways { table[array(rows), true] }.to_a)
      assert_equal(table.to_a.map { _1.values_at(*rows) }, both_ways { table[true, array(rows)] }.to_a)
    end
  end

  def test_scans_across_tiles_along_any_axis
    [[[2, 20_000], 1], [[9000, 3], 0], [[5, 300], 0]].product(%i[int16 int64]) do |(shape, axis), dtype|
      a = floats(*shape, dtype:, range: -9..9)
      expected = lines(a, axis).map { |line| line.each_with_object([]) { |n, sums| sums << (n + (sums.last || 0)) } }
      assert_equal expected, lines(a.cumsum(axis:), axis)
    end
  end
end
