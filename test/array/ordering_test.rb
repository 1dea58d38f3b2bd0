# frozen_string_literal: true

require_relative "array_helper"

class ArrayOrderingTest < ArrayTest
  def test_running_sums_across_tiles
    [0, 1, 128, 129, 1027, 8192, 8193, gpu? ? 3_000_001 : 300_001].each do |size|
      values = random_list(size)
      assert_equal running(values), array(values).cumsum.to_a, size
    end
  end

  def test_running_sums_of_float32_are_rounded_once
    values = Array.new(40_003) { rng.rand(2**20) / 1024.0 }
    assert_equal running(values).map { |x| single(x) }, array(values, :float32).cumsum.to_a
  end

  def test_running_sums_along_each_axis
    [[3, 4], [2, 9001], [9001, 2], [130, 140]].each do |shape|
      rows = random_list(shape.reduce(:*)).each_slice(shape.last).to_a
      a = array(rows, :int64)
      assert_equal rows.map { |row| running(row) }, a.cumsum(axis: 1).to_a
      assert_equal rows.transpose.map { |column| running(column) }.transpose, a.cumsum(0).to_a
    end
    assert_equal [[0, 1], [3, 6]], counting(2, 2).cumsum.to_a
  end

  def test_running_products_bools_and_nan
    signs = Array.new(9000) { [1, -1].sample(random: rng) }
    assert_equal running(signs, :*), array(signs).cumprod.to_a
    assert_equal [1, 1, 2], array([true, false, true]).cumsum.to_a
    assert_same_values [[1.0, NAN, NAN], [1.0, 1.0, 3.0]], [false, true].map { array([1, NAN, 2]).cumsum(nan: _1).to_a }
  end

  def test_sorting_at_awkward_sizes
    [0, 1, 2, 3, 1000, 2048, 2049, 6145, gpu? ? 1_000_003 : 30_011].each do |size|
      values = random_list(size, -(2**31)...(2**31))
      assert_equal values.sort, array(values).sort.to_a, size
    end
  end

  def test_long_sorts_of_each_width
    { uint8: 0..255, int16: -(2**15)...(2**15), uint64: 0...(2**64), float64: -1e9..1e9 }.each do |dtype, range|
      values = random_list(9001, range) + [range.begin, range.max]
      assert_equal values.sort, array(values, dtype).sort.to_a, dtype
    end
  end

  def test_sorting_floats_is_stable_with_nan_last
    [50, 9000].each do |size|
      values = Array.new(size) { [NAN, -NAN, INF, -INF, 0.0, -0.0, 1.5, -1.5, 2.0**-149].sample(random: rng) }
      order = values.each_index.sort_by { |i| values[i].nan? ? [1, 0, i] : [0, values[i], i] }
      assert_equal order, array(values, :float32).sort_index.to_a
      assert_same_values values.values_at(*order), array(values, :float32).sort
    end
  end

  def test_sorting_along_each_axis
    [[5, 7], [700, 3], [2, 7001]].each do |shape|
      rows = random_list(shape.reduce(:*)).each_slice(shape.last).to_a
      a = array(rows)
      assert_equal [rows.transpose.map(&:sort).transpose, rows.map(&:sort)], [a.sort(0).to_a, a.sort(axis: 1).to_a]
      assert_equal rows.flatten.sort.each_slice(shape.last).to_a, a.sort.to_a
      2.times { |axis| assert_equal a.sort(axis).to_a, a[a.sort_index(axis)].to_a }
      assert_equal rows, a.to_a
    end
    assert_equal [[1, 0], [0, 1]], array([[5, 2], [1, 3]]).argsort(1).to_a
  end

  private

  def running(values, operator = :+)
    values.each_with_object([]) do |x, all|
      all << (all.empty? ? x : all.last.send(operator, x))
    end
  end
end
