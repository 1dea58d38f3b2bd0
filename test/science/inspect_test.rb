# frozen_string_literal: true

require_relative "science_helper"

class InspectTest < ScienceTest
  def shown(array) = array.inspect.lines.drop(1).join

  def test_small_arrays_are_shown_whole
    assert_equal "#<SGC::CU::DeviceArray float32 [2, 2]>\n[[1, 0.333333],\n [-inf, nan]]",
                 array([[1, 1.0 / 3], [-INF, NAN]], :float32).inspect
    assert_equal ["[true, false]", "[1+2i, 0-0.5i]", "7", "[]"],
                 [array([true, false]), array([1 + 2i, -0.5i]), array(7), array([])].map { shown(_1) }
    assert_equal "[[[0, 1],\n  [2, 3]],\n [[4, 5],\n  [6, 7]]]", shown(counting(2, 2, 2))
    assert_equal "#<SGC::CU::DeviceArray int32 [3]>", counting(3).to_s
  end

  def test_large_arrays_are_abridged
    lines = shown(counting(7, 4, 100).reverse).lines(chomp: true)
    assert_equal [21, " ..."], [lines.size, lines.last]
    assert_operator lines.map(&:size).max, :<=, 80
    assert_match(/\A\[\[\[2799, 2798, .*, \.\.\.\],\z/, lines.first)
    assert_match(/\A  \[899, .*\.\.\.\]\],\z/, lines[19])
  end

  def test_only_what_is_shown_is_computed
    huge = DeviceArray.seq(15_000, 1, dtype: :int64) * DeviceArray.seq(15_000, dtype: :int64)
    free = CUMemory.mem_info[:free]
    assert_match(/^ \[0, 19, 38, /, huge.inspect)
    assert_operator free - CUMemory.mem_info[:free], :<, 1 << 29 unless gpu?
  end

  def test_it_never_raises
    a = counting(3)
    texts = []
    graph = CUGraph.capture { texts << a.inspect }
    assert_equal 0, graph.size
    texts << a.tap(&:free).inspect
    orphan = CUContext.create(0, CUDevice.get(0)).then { |context| counting(3).tap { context.destroy } }
    assert_equal ["while a graph", "freed", "not readable"],
                 [*texts, orphan.inspect].map { _1[/while a graph|freed|not readable/] }
  end
end
