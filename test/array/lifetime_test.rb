# frozen_string_literal: true

require_relative "array_helper"

class ArrayLifetimeTest < ArrayTest
  def test_a_freed_array_and_its_views_raise
    a = counting(4)
    view = a[1..2]
    pointer = a.ptr
    2.times { a.free }
    [
      -> { a.to_a }, -> { a + 1 }, -> { view.sum }, -> { a[0..1] }, -> { a.fill(0) }, -> { a.ptr },
      -> { counting(4).store(a) }
    ].each { |use| assert_raises_with(CUInvalidHandleError, /freed/, &use) }
    assert_raises_with(CUInvalidValueError, /freed/) { doubler.call(pointer, 4, threads: 4) }
  end

  def test_views_results_and_pointers_outlive_the_array_under_gc_stress
    (counting(4) + 1).to_a
    view, result, pointer = with_gc_stress { [counting(4)[2..], counting(4) + [1, 1, 1, 1], counting(4).ptr] }
    GC.compact
    assert_equal [[2, 3], [1, 2, 3, 4]], [view.to_a, result.to_a]
    assert_equal [0, 1, 2, 3], Int32Buffer.new(4).tap { |buffer| CUMemory.transfer(from: pointer, to: buffer) }.to_a
  end

  def test_arrays_belong_to_their_context
    home = counting(2)
    context = CUContext.create(CUDevice.get(0))
    away = counting(2)
    pending = away + 1
    assert_raises_with(ArgumentError, /different contexts/) { home + away }
    assert_equal [[0, 1], [1, 2]], [DeviceArray.from(home).to_a, (home + [1, 1]).to_a]
    context.destroy
    [-> { away.to_a }, -> { pending.to_a }, -> { away + 1 }].each { |use| assert_raises(CUInvalidContextError, &use) }
    assert_nil away.free
  end

  def test_a_result_is_unharmed_by_another_thread_that_overwrites_its_input
    20.times do |round|
      a = counting(3000)
      result = a * (round.even? ? 3 : 3.0)
      readers = Array.new(3) { |n| Thread.new { n.zero? ? result.sum : result.to_a.sum } }
      writers = Array.new(2) { Thread.new { a.fill(0) } }
      assert_equal [3 * 2999 * 1500] * 3, readers.map(&:value)
      writers.each(&:join)
    end
  end

  def test_a_graph_replays_array_operations
    a = counting(4)
    earlier = a + 1
    total = nil
    graph = CUGraph.capture do
      a[1..] = a[0...-1]
      a.store(a + earlier)
      total = a.cumsum.sort.sum(keepdims: true)
    end
    assert_equal [[0, 1, 2, 3], [1, 2, 3, 4]], [a.to_a, earlier.to_a]
    graph.launch
    between = a + 1
    graph.launch
    assert_equal [[2, 3, 5, 7], [2, 3, 5, 8], [35]], [between.to_a, a.to_a, total.to_a]
  end

  def test_a_value_cannot_be_read_while_capturing
    a = counting(2)
    assert_raises_with(CUStandardError, /graph/) { CUGraph.capture { a.sum } }
    assert_equal 1, a.sum
  end
end
