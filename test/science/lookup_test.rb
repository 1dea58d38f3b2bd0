# frozen_string_literal: true

require_relative "science_helper"

class LookupTest < ScienceTest
  def test_take_and_index_arrays_of_any_shape
    a = sample(4, 5, 6, dtype: :float32)
    [[3], [2, 3], [2, 0], []].product([0, 1, -1, nil]) do |shape, axis|
      i = sample(*shape, dtype: :int16, range: -4..3)
      assert_numpy "np.take(a, i, #{axis || "None"})", a.take(i, axis:), a:, i:
    end
    i = sample(2, 3, dtype: :int64, range: 0..3)
    assert_numpy "a[:, i, 1], a[i][..., [5, 0]], a[1], a.flat[7]",
                 [a[true, i, 1], a[i, true, [5, 0]], a.take(1, axis: 0), a.take(7)], a:, i:
  end

  def test_writing_through_an_index_array_of_two_axes
    a = DeviceArray.zeros(3, 2)
    a[[[0, 2], [2, 1]], true] = counting(2, 2, 2)
    assert_equal [[0, 1], [6, 7], [4, 5]], a.to_a
  end

  def test_take_along_and_put_along
    [0, 1, 2].product(%i[int8 float64 complex64]) do |axis, dtype|
      a = sample(4, 3, 5, dtype:)
      i = sample(*a.shape.tap { _1[axis] = 7 }.tap { _1[axis - 1] = 1 }, dtype: :int32, range: -3..2)
      assert_numpy "np.take_along_axis(a, i, #{axis})", a.take_along(i, axis:), a:, i: i
      j = sample(4, 3, 5).top_k(2, axis:).last
      b = sample(*j.shape, dtype:)
      assert_numpy "put_along(a, j, b, #{axis})", a.dup.put_along(j, b, axis:), a:, j:, b:
    end
  end

  def test_at_and_nonzero
    a = sample(4, 5, 3, dtype: :int32, range: -1..1)
    i = sample(6, 1, dtype: :uint8, range: 0..3)
    j = sample(2, dtype: :int64, range: -5..4)
    assert_numpy "a[i, j], a[i, j, 2], a[[1, 2], [3, 4]]", [a.at(i, j), a.at(i, j, 2), a.at(1..2, 3..)], a:, i:, j: j
    [a, a[0, 0, true], a * 0, sample(0, 2)].each { assert_numpy "np.nonzero(a)", _1.nonzero, a: _1 }
    assert_equal a[a.ne(0)], a.at(*a.nonzero)
  end

  def test_scatters_take_every_repeat
    ufuncs = { scatter_add: "add", scatter_mul: "multiply", scatter_min: "fmin", scatter_max: "fmax" }
    ufuncs.to_a.product(%i[int8 uint16 int32 uint32 int64 uint64 float16 float32 float64]) do |(name, ufunc), dtype|
      axis = rng.rand(3)
      a = sample(3, 4, 5, dtype:)
      i = sample(*[[7], [2, 3], [0]].sample(random: rng), dtype: %i[int8 int32 int64].sample(random: rng), range: -3..2)
      shape = a.shape.tap { _1[axis, 1] = i.shape }
      b = sample(*[shape, shape.drop(1), []].sample(random: rng), dtype:)
      expected, = numpy("scattered(np.#{ufunc}, a, i, b, #{axis})", a:, i:, b:)
      assert_same a, a.send(name, i, b, axis:)
      assert_agree expected, a, 3, name.to_s
    end
  end

  def test_many_values_for_few_and_for_many_totals
    [[3], [5, 7], [9001]].product(%i[float32 float64 int64 complex64]) do |shape, dtype|
      i = sample(size(6001, 2501), dtype: :int32, range: 0...shape.first)
      b = sample(i.size, *shape.drop(1), dtype:)
      a = DeviceArray.ones(*shape, dtype:)
      assert_numpy "scattered(np.add, a, i, b, 0)", a.dup.scatter_add(i, b), 5, a:, i:, b:
    end
  end

  def test_a_scatter_leaves_earlier_results_and_may_read_its_own_array
    a = array([1, 2, 0])
    before = a * 10
    assert_equal [[1, 3, 2], [10, 20, 0]], [a.scatter_add(a, a).to_a, before.to_a]
    assert_equal [[1, 0], [0, 2]], DeviceArray.zeros(2, 2).scatter_add([3, 0, 3], 1, axis: nil).to_a
    assert_same_values [1.0, 2.0, NAN], array([NAN, 2, NAN]).scatter_max([0, 1], [1, NAN])
  end

  def test_a_scatter_in_a_graph_adds_at_each_replay
    totals = DeviceArray.zeros(3, dtype: :float32)
    i = array([0, 2, 2])
    graph = CUGraph.capture { totals.scatter_add(i, 1) }
    2.times { graph.launch }
    assert_equal [2, 0, 4], totals.to_a
  end

  def test_from_a_list_of_arrays
    a, b = Array.new(2) { sample(2, 3, dtype: :float32) }
    assert_numpy "np.array([a, b]), np.array([[a[0]], [[1, 2, 3]]])",
                 [array([a, b]), array([[a[0, true]], [[1, 2, 3]]])], a:, b: b
    assert_equal %i[float32 int8], [array([a, b]).dtype, array([a, b], :int8).dtype]
    assert_predicate DeviceArray.from([a], managed: true), :managed?
    assert_raises_with(ArgumentError, /cannot join/) { array([a, b.transpose]) }
  end

  def test_mistakes_change_nothing
    a = DeviceArray.zeros(3, 2)
    [-> { a.take([3], axis: 0) }, -> { a.take_along([[2]]) }, -> { a.at([0], [2]) }, -> { a.scatter_add([0, -4], 1) },
     -> { a.put_along([[0], [1], [2]], 1) }, -> { a.at([0], [0], [0]) }].each { assert_raises(IndexError, &_1) }
    assert_raises_with(TypeError, /integers, not float64/) { a.take([0.5]) }
    assert_raises_with(TypeError, /integers, not bool/) { a.scatter_add([true, false, true], 1) }
    assert_raises_with(ArgumentError, /\[3\].*\[1, 2\]/) { a.scatter_add([0], [1, 2, 3]) }
    assert_raises_with(ArgumentError, /as many axes/) { a.take_along([0]) }
    assert_raises(FrozenError) { a.dup.freeze.scatter_add([0], 1) }
    assert_predicate a, :none?
  end
end
