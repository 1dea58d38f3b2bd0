# frozen_string_literal: true

require_relative "array_helper"

class ArrayReductionTest < ArrayTest
  def test_whole_sums_at_awkward_sizes
    [0, 1, 3, 4, 5, 127, 1023, 1025, 8193, 150_001].each do |size|
      values = random_list(size + 1, -(2**30)..(2**30))
      assert_equal [values.sum, values.drop(1).sum], [array(values).sum, array(values)[1..].sum], size
    end
  end

  def test_every_choice_of_axes_on_views
    [[3, 5, 7], [2, 1, 130], [70, 4, 2]].each do |shape|
      a = array(random_list(shape.reduce(:*))).reshape_view(shape)
      [a, a.transpose(2, 0, 1), a.reverse(1)].product([[0], [1], [2], [0, 1], [0, 2], [1, 2]]) do |view, axes|
        groups = groups(view, axes)
        assert_equal groups.map(&:sum), view.sum(axis: axes).to_a.flatten, [view.shape, axes].inspect
        assert_equal groups.map { |group| group.index(group.max) }, view.argmax(*axes).to_a.flatten
      end
    end
  end

  def test_long_axes_that_several_blocks_share
    [[2, 40_000], [20_001, 3], [9000, 8], [600, 132], [3, 5000]].each do |shape|
      rows = random_list(shape.reduce(:*)).each_slice(shape.last).to_a
      a = array(rows)
      assert_equal [rows.transpose.map(&:sum), rows.map(&:sum)], [a.sum(0).to_a, a.sum(-1).to_a], shape.inspect
      assert_equal rows.transpose.map { |column| column.index(column.max) }, a.argmax(0).to_a
    end
  end

  def test_keepdims_and_ruby_values
    a = counting(2, 3)
    assert_equal [[[3], [12]], [[15]], 15, 15],
                 [a.sum(1, keepdims: true).to_a, a.sum(keepdims: true).to_a, a.sum(0, 1), a.sum(0..1)]
    assert_same_values [720, [0, 5], 5, 0, 2.5, 3.5, 2.5],
                       [(a + 1).prod, a.minmax, a.ptp, a.argmin, a.mean, a.var, a.median]
    assert_equal 7, array(7).sum
  end

  def test_result_dtypes
    { int8: :int64, uint8: :uint64, bool: :int64, float16: :float16 }.each do |dtype, result|
      assert_equal result, DeviceArray.zeros(0, 2, dtype:).sum(1).dtype
    end
    assert_equal %i[float64 float32], [counting(0, 2).stddev(1).dtype, counting(0, 2, dtype: :float32).stddev(1).dtype]
    assert_equal 255 * 300, DeviceArray.full(300, 255, dtype: :uint8).sum
  end

  def test_float32_sums_lose_nothing_to_rounding
    values = Array.new(50_000) { single(1000 + rng.rand) }
    a = array(values, :float32)
    mean = values.sum / values.size
    assert_equal single(values.sum), a.sum
    assert_in_epsilon Math.sqrt(values.sum { |x| (x - mean)**2 } / (values.size - 1)), a.stddev, 1e-6
  end

  def test_the_deviation_of_float32_has_its_whole_range
    [1e-30, 1e-20, 1, 1e20, 1e30].each do |scale|
      values = Array.new(1001) { single((100 + rng.rand) * scale) }
      mean = values.sum / values.size
      expected = Math.sqrt(values.sum { |x| (x - mean)**2 } / (values.size - 1))
      assert_in_epsilon expected, array(values, :float32).stddev, 1e-6, scale
    end
    constant = DeviceArray.full(777, 0.1, dtype: :float32)
    assert_equal [single(0.1), 0.0], [constant.mean, constant.var]
  end

  def test_nan_follows_numo
    a = array([2.0, NAN, -1.0, 5.0])
    {
      sum: [NAN, 6.0], prod: [NAN, -10.0], mean: [NAN, 2.0], var: [NAN, 9.0], min: [-1.0, NAN], max: [5.0, NAN],
      argmin: [2, 1], argmax: [3, 1], median: [2.0, NAN]
    }.each { |name, expected| assert_same_values expected, [a.send(name), a.send(name, nan: true)], name }
    none = array([NAN, NAN])
    assert_same_values [NAN, 0, NAN], [none.max, none.argmax, none.median]
    assert_same_values [-INF, 1], [array([NAN, -INF]).max, array([NAN, -INF]).argmax]
  end

  def test_empty_arrays
    a = DeviceArray.zeros(0, 2)
    assert_same_values [0.0, 1.0, NAN, NAN, true, false, [0.0, 0.0], []],
                       [a.sum, a.prod, a.mean, a.var, a.all?, a.any?, a.sum(0).to_a, a.max(1).to_a]
    %i[min argmax median].each { |name| assert_raises_with(ArgumentError, /\[0, 2\]/) { a.send(name) } }
  end

  def test_truth
    a = array([[true, false], [true, true]])
    assert_equal [false, true, false, 3, 1, true], [a.all?, a.any?, a.none?, a.count_true, a.count_false, a.max]
    assert_equal [[true, false], [true, true]], [a.all?(0).to_a, a.any?(axis: 0).to_a]
  end

  def test_medians_along_an_axis
    a = array([[5, 1, 3, 7], [2, 2, 9, 0], [4, 4, 4, 4]])
    assert_same_values [[4.0, 2.0, 4.0, 4.0], [[4.0], [2.0], [4.0]]],
                       [a.median(0).to_a, a.median(1, keepdims: true).to_a]
  end

  def test_bad_axes
    a = counting(2, 3)
    assert_raises_with(ArgumentError, /axis 2/, /\[2, 3\]/) { a.sum(axis: 2) }
    assert_raises_with(ArgumentError, /twice/) { a.sum(1, -1) }
    assert_raises(ArgumentError) { a.sum(0..(2**70)) }
    assert_raises(TypeError) { a.cumsum(axis: 1.0) }
  end

  def test_bincount
    [9, 5000].each do |top|
      values = random_list(20_003, 0..top)
      tally = values.tally
      assert_equal Array.new(values.max + 1) { |bin| tally.fetch(bin, 0) }, array(values).bincount.to_a
    end
    assert_same_values [0.5, 0.0, 3.0, 0.0], array([2, 0, 2]).bincount([1, 0.5, 2], minlength: 4)
    assert_equal [0, 0], counting(0).bincount(minlength: 2).to_a
    assert_raises_with(ArgumentError, /-4/) { array([1, -4]).bincount }
    assert_raises_with(ArgumentError, /\[1\]/, /\[2\]/) { counting(2).bincount([1]) }
    assert_raises(TypeError) { array([1.0]).bincount }
  end

  private

  def groups(view, axes)
    kept = [*0...view.ndim] - axes
    pairs = indices(view.shape).zip(view.to_a.flatten)
    pairs.group_by { |index, _| index.values_at(*kept) }.values.map { |group| group.map(&:last) }
  end
end
