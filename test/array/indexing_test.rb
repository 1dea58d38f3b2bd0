# frozen_string_literal: true

require_relative "array_helper"

class ArrayIndexingTest < ArrayTest
  def test_integers_give_elements
    a = counting(2, 3)
    assert_equal [5, 3, 4, 5, 3], [a[1, 2], a[-1, 0], a[4], a[-1], a.transpose[1]]
  end

  def test_ranges_and_steps_agree_with_ruby
    a = counting(7)
    ends = [nil, *-7..6]
    ends.product(ends, [false, true], [1, 2, 5]).each do |first, last, exclusive, step|
      range = Range.new(first, last, exclusive)
      expected = [*0..6][range].each_slice(step).map(&:first)
      assert_equal expected, a[first.nil? && last.nil? ? (0..) % step : range % step].to_a, "#{range.inspect} % #{step}"
    end
    assert_equal [[6, 4, 2, 0], [5, 4], []], [a[-1.step(0, -2)], a[(5...3).step(-1)], a[7...7]].map(&:to_a)
  end

  def test_whole_axes_the_rest_and_new_axes
    a = counting(2, 3, 4)
    assert_equal [[1, 5, 9], [13, 17, 21]], a[false, 1].to_a
    assert_equal [[2, 1, 4], [3, 4], [24], [2, 3, 4]], [a[true, :new, 0, true], a[1, false], a[true], a[]].map(&:shape)
    assert_equal [12, 4], a.transpose[1..2].to_a
  end

  def test_slices_and_transposes_are_views
    a = counting(2, 3)
    a.transpose[1.., 0].fill(9)
    a.reverse(1)[1, 0] = 8
    a.flatten[3] = 7
    assert_equal [[0, 9, 9], [7, 4, 8]], a.to_a
  end

  def test_reshape_copies
    a = counting(2, 3)
    b = a.reshape(3, nil)
    b[0] = 9
    a[1] = 8
    assert_equal [[[0, 8, 2], [3, 4, 5]], [[9, 1], [2, 3], [4, 5]]], [a.to_a, b.to_a]
    assert_equal [0, 3, 8, 4, 2, 5], a.transpose.flatten.to_a
    assert_raises_with(ArgumentError, /\[2, 3\]/, /\[4, -1\]/) { a.reshape(4, -1) }
    assert_raises_with(ArgumentError, /\[2, 3\]/, /\[5\]/) { a.reshape(5) }
    assert_raises_with(ArgumentError, /reshape/) { a.transpose.reshape_view(6) }
    assert_raises(ArgumentError) { a.transpose(0, 0) }
  end

  def test_index_arrays_select_along_each_axis
    a = counting(3, 4)
    assert_equal [[11, 8], [3, 0]], a[[2, 0], array([-1, 0])].to_a
    assert_equal [[9, 10], [9, 10]], a[[2, 2], 1..2].to_a
    assert_equal [[11, 0], [1, 1]], a[array([[11, 0], [1, 1]], :uint8)].to_a
    assert_equal [[0, 4], [6, 4]], [a[[], true].shape, a[1, [2, 0]].to_a]
  end

  def test_masks
    a = counting(2, 3)
    assert_equal [[3, 4, 5], []], [a[a > 2].to_a, a[a > 9].to_a]
    assert_equal [[0, 2], [3, 5]], a[true, [true, false, true]].to_a
    a[a > 3] = -1
    a[a.eq(-1)] = [10, 20]
    assert_equal [[0, 1, 2], [3, 10, 20]], a.to_a
    values = random_list(20_001)
    assert_equal values.each_index.select { |i| values[i] > 50 }, (array(values) > 50).where.to_a
  end

  def test_the_last_of_repeated_indices_wins_when_either_side_comes_from_cuda_c
    places = random_list(4096, 0...50)
    expected = places.each_with_index.with_object([0] * 50) { |(place, n), list| list[place] = n + 1 }
    [[places, counting(4096).map("x + 1")], [array(places), counting(4096).map("x + 1")],
     [array(places).map("x"), counting(4096) + 1]].each do |index, values|
      a = DeviceArray.zeros(50, dtype: :int32)
      a[index] = values
      assert_equal expected, a.to_a
    end
  end

  def test_the_last_of_repeated_indices_wins
    places = random_list(5000, 0..9)
    a = DeviceArray.zeros(10, dtype: :int32)
    a[array(places)] = counting(5000)
    assert_equal Array.new(10) { |place| places.rindex(place) }, a.to_a
    b = counting(2, 2)
    b[[1, -1], [0, 0]] = [[5, 6], [7, 8]]
    assert_equal [[0, 1], [8, 3]], b.to_a
  end

  def test_overlapping_assignment_reads_the_old_elements
    a = counting(3000)
    a[1..] = a[0...-1]
    assert_equal [0, *0...2999], a.to_a
    assert_equal [*0...2999].reverse + [0], a.store(a.reverse).to_a
    square = counting(40, 40)
    assert_equal square.to_a.transpose, square.store(square.transpose).to_a
    order = array([2, 0, 1])
    order[order[true]] = order
    assert_equal [0, 1, 2], order.to_a
  end

  def test_bad_indices_raise_with_their_values_and_write_nothing
    a = counting(2, 3)
    assert_raises_with(IndexError, /index 3/, /axis 1/, /\[2, 3\]/) { a[0, 3] }
    assert_raises_with(IndexError, /index -7/, /6 elements/) { a[-7] }
    assert_raises_with(IndexError, /0\.\.3/) { a[0, 0..3] }
    assert_raises_with(IndexError, /3 indices/) { a[0, 0, 0] }
    assert_raises_with(IndexError, /index 6/) { a[array([0, 6])] = 1 }
    assert_raises_with(IndexError, /index -3/) { a[[0, -3], true] = 1 }
    assert_raises_with(IndexError, /\[2\]/) { a[array([true, false])] }
    assert_raises(IndexError) { a[2**70] }
    assert_raises_with(ArgumentError, /\[2\]/, /\[3\]/) { a[0, true] = [1, 2] }
    [1.5, nil, "0", 0.5..1, array([1.0])].each { |bad| assert_raises(TypeError) { a[bad] } }
    assert_equal [[0, 1, 2], [3, 4, 5]], a.to_a
  end

  def test_index_arrays_on_strided_views
    a = counting(4, 5, 6).transpose(2, 0, 1)[1.., true, -1.step(0, -2)]
    values = a.to_a.flatten
    places = random_list(40, -a.size...a.size)
    assert_equal values.values_at(*places), a[array(places)].to_a
    a[array(places)] = counting(40)
    places.each_with_index { |place, value| values[place] = value }
    assert_equal values, a.to_a.flatten
  end

  def test_an_index_array_is_checked_again_once_it_changes
    a = counting(3)
    index = array([0, 2])
    assert_equal [0, 2], a[index].to_a
    assert_raises_with(IndexError, /index 2/) { a[0..1][index] }
    doubler.call(index, 2, threads: 2)
    assert_raises_with(IndexError, /index 4/) { a[index] }
    index[1] = -3
    assert_equal [0, 0], a[index].to_a
    assert_raises_with(IndexError, /index #{2**63}/) { a[array([2**63], :uint64)] }
  end

  def test_a_lookup_in_a_graph_raises_for_a_bad_index_at_the_next_wait
    table = counting(3, 2)
    ids = array([2, 0])
    rows = nil
    graph = CUGraph.capture { rows = table[ids, true] }
    graph.launch
    assert_equal [[4, 5], [0, 1]], rows.to_a
    ids[0] = 3
    graph.launch
    ids[0] = -2
    graph.launch
    assert_raises_with(IndexError, /axis 0/, /\[3, 2\]/) { CUContext.synchronize }
    assert_equal [[2, 3], [0, 1]], rows.to_a
  end

  def test_a_masked_store_keeps_the_writes_of_other_threads
    [false, true].each do |exposed|
      a = DeviceArray.zeros(50_000, dtype: :int32)
      a.ptr if exposed
      mask = DeviceArray.seq(50_000, dtype: :int32) >= 100
      masker = Thread.new { 10.times { |round| a[mask & (a >= 0)] = round } }
      100.times { |place| (a[place] = 99) && Thread.pass }
      masker.join
      assert_equal ([99] * 100) + ([9] * 49_900), a.to_a
    end
  end

  def test_joining
    a = counting(2, 2)
    assert_equal [[0, 1, 9], [2, 3, 8]], a.concatenate([[9], [8]], axis: -1).to_a
    assert_same_values [0.0, 1.0, 0.5], DeviceArray.concatenate([counting(2), counting(0), array([0.5])])
    assert_equal [[0, 5], [1, 6]], DeviceArray.stack([counting(2), [5, 6]], axis: 1).to_a
    assert_raises_with(ArgumentError, /\[2, 2\]/, /\[1, 3\]/) { a.concatenate(counting(1, 3)) }
    assert_raises(ArgumentError) { DeviceArray.concatenate([]) }
  end
end
