# frozen_string_literal: true

require_relative "numo_helper"

# Random chains of views and writes, against the positions that each view stands for, which are kept in plain Ruby.
class NumoViewsTest < NumoTest
  View = ::Struct.new(:array, :places)

  def test_views_of_views_read_and_write_the_same_elements
    size(60, 12).times do
      @elements = Array.new(20) { rng.rand(100) }
      views = [View.new(Int32.cast(@elements).reshape(4, 5), [*0...20].each_slice(5).to_a)]
      25.times do
        view = views.sample(random: rng)
        rng.rand(2).zero? ? views << derived(view) : write(view)
        check(views.sample(random: rng))
      end
    end
  end

  def test_a_view_does_not_follow_its_index_array
    a = DFloat[1, 2, 3]
    index = Int32[2, 0]
    view = a[index]
    index[0] = 1
    a[2] = 7
    assert_equal [7, 1], view.to_a
  end

  def test_a_loop_over_a_large_index_view_takes_no_longer_for_each_element
    a = DFloat.zeros(size(60_000, 3000))
    view = a[Int32.new(a.size).seq.reverse]
    launches = SGC.profile { 50.times { view[_1] += _1 } }.launches
    assert_equal [49, 1225], [a[-50], a.sum]
    assert_operator launches.size, :<, 50 * 8
  end

  def test_shuffling_again_and_again_keeps_no_earlier_shuffle
    a = Int32.new(6).seq
    view = a
    3000.times { view = view[[1, 2, 3, 4, 5, 0]] }
    view[0] = 9
    assert_equal [9, 1, 2, 3, 4, 5], a.to_a
  end

  def test_threads_that_write_their_own_rows_lose_nothing
    a = DFloat.zeros(4, 50)
    Array.new(4) { |row| Thread.new { 20.times { a[row, true] += 1 and a.sum and a[row, 0] } } }.each(&:join)
    assert_equal [20.0], a.to_a.flatten.uniq
  end

  private

  def derived(view)
    array, places = *view
    rows = Array.new(rng.rand(1..4)) { rng.rand(places.size) }
    case rng.rand(6)
    when 0 then View.new(array.transpose, places.transpose)
    when 1 then View.new(array.fliplr, places.map(&:reverse))
    when 2 then View.new(array[rows.first.., true], places.drop(rows.first))
    when 3 then View.new(array[Int32.cast(rows.uniq), true], places.values_at(*rows.uniq))
    when 4 then View.new(array.flatten[:new, true], [places.flatten])
    else View.new(array[Bit.zeros(places.size).tap { _1[rows] = 1 }, true], places.values_at(*rows.uniq.sort))
    end
  end

  def write(view) # rubocop:disable Metrics/CyclomaticComplexity
    array, places = *view
    flat = places.flatten
    value = rng.rand(100)
    case rng.rand(5)
    when 0 then rng.rand(flat.size).then { array[_1] = @elements[flat[_1]] = value }
    when 1 then (array.inplace + value) && flat.each { @elements[_1] += value }
    when 2 then (array[array > 50] = value) && flat.each { @elements[_1] = value if @elements[_1] > 50 }
    when 3 then array.store(array.reverse) && flat.zip(@elements.values_at(*flat.reverse)) do |at, new|
                  @elements[at] = new
                end
    else array[-1, true].fill(value) && places.last.each { @elements[_1] = value }
    end
  end

  def check(view)
    expected = view.places.map { @elements.values_at(*_1) }
    case rng.rand(3)
    when 0 then assert_equal expected, view.array.to_a
    when 1 then assert_equal expected.map(&:sum), view.array.sum(axis: 1).to_a
    else assert_equal expected.last.last, view.array[-1, -1]
    end
  end
end
