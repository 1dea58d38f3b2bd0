# frozen_string_literal: true

ENV["SGC_ARRAY_BACKEND"] = "host"

require_relative "../array/array_helper"

# The tests of the host back end, at sizes that cross its tiles, parts and threads. Those in test/array run on it too.
class HostArrayTest < ArrayTest
  def setup = cpu_only("the host back end")

  private

  def integers(*shape, dtype: :int32, range: -99..99)
    DeviceArray.from(random_list(shape.reduce(1, :*), range), dtype:, shape:)
  end

  # An array of this shape whose axes lie in memory in any order, some backwards and some with gaps.
  def any_view(shape, **options)
    order = [*0...shape.size].shuffle(random: rng)
    steps = shape.map { [1, 1, 1, 2, -1].sample(random: rng) }
    stored = integers(*order.map { shape[_1] * steps[_1].abs }, **options)
    view = stored.transpose(*order.each_index.sort_by { order[_1] })
    view = view[*steps.map { (0..).step(_1.abs) }] if steps.include?(2)
    steps.each_index.select { steps[_1].negative? }.reduce(view) { |turned, axis| turned.reverse(axis) }
  end

  def flat(array) = array.is_a?(DeviceArray) ? array.to_a.flatten : [array]

  # The lists of elements that a reduction over `axes` takes, made by Ruby alone.
  def lines(values, shape, axes)
    strides = shape.each_index.map { shape.drop(_1 + 1).reduce(1, :*) }
    starts, steps = [[*0...shape.size] - axes, axes].map do |some|
      some.map { |axis| Array.new(shape[axis]) { _1 * strides[axis] } }
          .reduce([0]) { |offsets, along| offsets.product(along).map(&:sum) }
    end
    starts.map { |start| steps.map { values[start + _1] } }
  end

  # Does not print long lists.
  def assert_list(expected, actual, message)
    actual = flat(actual)
    assert_equal expected.size, actual.size, message
    wrong = expected.each_index.find { expected[_1] != actual[_1] }
    assert_nil wrong, -> { "#{message}: element #{wrong} is #{actual[wrong]}, not #{expected[wrong]}" }
  end
end
