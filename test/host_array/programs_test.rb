# frozen_string_literal: true

require_relative "host_array_helper"

class HostProgramsTest < HostArrayTest
  SHAPES = [[1], [31], [33], [1025], [4097], [140_001], [3, 5000], [5000, 3], [67, 131], [700, 100], [17, 4100],
            [300, 257], [2, 70_000], [9, 3, 300], [40, 35, 33], [5, 4, 3, 2, 7]].freeze

  def test_element_wise_work_reads_and_writes_any_view
    SHAPES.product(%i[int8 int16 float32 int64]) do |shape, dtype|
      a, b, target = Array.new(3) { any_view(shape, dtype:, range: -9..9) }
      expected = flat(a).zip(flat(b)).map { |x, y| (x * y) - x + 3 }
      assert_list expected, (a * b) - a + 3, "#{shape} #{dtype}"
      assert_list expected, target.store((a * b) - a + 3), "#{shape} #{dtype}, stored"
      assert_list expected, a.store((a * b) - a + 3), "#{shape} #{dtype}, in place"
    end
  end

  def test_any_axes_broadcast
    each_choice_of_axes do |shape, axes|
      a = any_view(shape)
      b = any_view(shape.each_with_index.map { |length, axis| axes.include?(axis) ? 1 : length })
      expected = lines(flat(a), shape, axes).zip(flat(b)).flat_map { |line, y| line.map { _1 - y } }
      assert_equal expected, lines(flat(a - b), shape, axes).flatten, "#{shape} #{axes}"
    end
  end

  def test_reductions_over_any_axes_of_any_view
    each_choice_of_axes do |shape, axes|
      a = any_view(shape, dtype: %i[int16 int32 int64 float32 float64].sample(random: rng), range: -99..99)
      all = lines(flat(a), shape, axes)
      { sum: all.map(&:sum), min: all.map(&:min), max: all.map(&:max),
        argmin: all.map { _1.index(_1.min) }, argmax: all.map { _1.index(_1.max) } }.each do |name, expected|
        assert_list expected, a.public_send(name, axis: axes), "#{name} of #{a.dtype} #{shape} #{axes}"
      end
    end
  end

  def test_an_extreme_is_found_in_any_part_among_nans
    [[200_000], [3, 70_000], [70_000, 3], [2000, 40]].product(%i[min max]) do |shape, name|
      axis = shape.index(shape.max)
      places = Array.new(shape.reduce(:*) / shape.max) { rng.rand(shape.max) }
      a = DeviceArray.full(*shape, NAN, dtype: :float32)
      assert_list places.map { 0 }, a.public_send(:"arg#{name}", axis:), "#{shape} of NaN"
      places.each_with_index { |place, line| a[*[line].take(shape.size - 1).insert(axis, place)] = -INF }
      assert_list places, a.public_send(:"arg#{name}", axis:), shape.inspect
      assert_list places.map { -INF }, a.public_send(name, axis:), shape.inspect
    end
  end

  def test_softmax_over_any_axes
    each_choice_of_axes do |shape, axes|
      a = any_view(shape, dtype: :float64, range: -9..9)
      e = (a - a.max(axis: axes, keepdims: true)).exp
      expected = lines(flat(a), shape, axes).flat_map do |line|
        line.map { Math.exp(_1) }.then { |powers| powers.sum.then { |sum| powers.map { _1 / sum } } }
      end
      actual = lines(flat(e / e.sum(axis: axes, keepdims: true)), shape, axes).flatten
      assert_operator expected.zip(actual).map { |want, got| ((got / want) - 1).abs }.max, :<, 1e-12, "#{shape} #{axes}"
    end
  end

  def test_a_long_float32_sum_is_rounded_once
    values = DeviceArray.rand(3_000_001, dtype: :float32, seed: 1)
    assert_equal single(values.to_a.sum), values.sum
  end

  def test_rows_and_columns_are_gathered_and_scattered
    [[50, 1], [50, 7], [50, 40], [50, 300], [9, 1100]].each do |rows, columns|
      table = integers(rows, columns)
      plain = table.to_a
      picks = random_list(333, -rows...rows)
      assert_equal plain.values_at(*picks), table[array(picks), true].to_a
      assert_equal plain.values_at(*picks).transpose, table.transpose[true, array(picks)].to_a
      values = integers(picks.size, columns)
      table[array(picks), true] = values
      picks.zip(values.to_a) { |pick, row| plain[pick] = row }
      assert_equal plain, table.to_a
    end
  end

  private

  def each_choice_of_axes
    SHAPES.each do |shape|
      choices = (1..shape.size).flat_map { [*0...shape.size].combination(_1).to_a }
      choices.sample(7, random: rng).each { yield shape, _1 }
    end
  end
end
