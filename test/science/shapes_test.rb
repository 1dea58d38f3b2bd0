# frozen_string_literal: true

require_relative "science_helper"

class ShapesTest < ScienceTest
  SHAPES = [[5], [3, 4], [2, 1, 3], [0, 3]].freeze

  def test_tile_repeat_and_broadcast
    SHAPES.each do |shape|
      a = sample(*shape, dtype: :int16)
      c = sample(shape.last, dtype: :int32, range: 0..3)
      assert_numpy "np.tile(a, 2), np.tile(a, (2, 1, 0, 3)), np.tile(a, (3, 2)), np.repeat(a, 2), np.repeat(a, 3, " \
                   "0), np.repeat(a, 1, 0), " \
                   "np.repeat(a, c, -1), np.broadcast_to(a, (2, *a.shape)), a.squeeze()",
                   [a.tile(2), a.tile(2, 1, 0, 3), a.tile([3, 2]), a.repeat(2), a.repeat(3, axis: 0),
                    a.repeat(1, axis: 0),
                    a.repeat(c, axis: -1), a.broadcast_to(2, *shape), a.squeeze], a:, c:
    end
  end

  def test_split_roll_and_diff
    SHAPES.product(%i[float32 bool]) do |shape, dtype|
      a = sample(*shape, dtype:)
      assert_numpy "np.split(a, [1, -1, 9], -1) + np.split(a, a.shape[-1], -1)",
                   a.split([1, -1, 9], axis: -1) + a.split(shape.last, axis: -1), a: a
      assert_numpy "np.roll(a, 2), np.roll(a, -7, 0), np.roll(a, (1, 2), (0, -1)), np.diff(a), np.diff(a, 2, 0), " \
                   "np.diff(a, 9)",
                   [a.roll(2), a.roll(-7, axis: 0), a.roll([1, 2], axis: [0, -1]), a.diff, a.diff(2, axis: 0),
                    a.diff(9)], a:
    end
  end

  def test_pad
    SHAPES.first(3).product(%w[constant edge reflect symmetric wrap]) do |shape, mode|
      a = sample(*shape, dtype: :float32)
      widths = shape.map { [rng.rand(7), rng.rand(7)] }
      assert_numpy "np.pad(a, 1, '#{mode}'), np.pad(a, (0, 2), '#{mode}'), np.pad(a, #{widths}, '#{mode}')",
                   [1, [0, 2], widths].map { a.pad(_1, mode:) }, a:
    end
    assert_equal [[7] * 4] * 2, sample(0, 2).pad(1, value: 7).to_a
  end

  def test_diagonals_and_triangles
    [[4, 4], [3, 5], [2, 5, 3], [0, 2]].product([0, 1, -2, 9], %i[int8 bool complex64]) do |shape, k, dtype|
      a = sample(*shape, dtype:)
      assert_numpy "a.diagonal(#{k}, -2, -1), a.diagonal(#{k}, -1, 0), np.tril(a, #{k}), np.triu(a, #{k}), " \
                   "np.trace(a, #{k}, -2, -1)",
                   [a.diagonal(k), a.diagonal(offset: k, axes: [-1, 0]), a.tril(k), a.triu(k), a.trace(k)], a:
    end
    assert_equal [[0, 1, 0], [0, 0, 2], [0, 0, 0]], array([1, 2]).diag(1).to_a
  end

  def test_meshgrid
    a, b, c = [2, 3, 4].map { sample(_1) }
    assert_numpy "np.meshgrid(a, b, c)", DeviceArray.meshgrid(a, b, c), a:, b:, c: c
    assert_numpy "np.meshgrid(a, range(3), indexing='ij')", DeviceArray.meshgrid(a, 0...3, indexing: :ij), a: a
    assert_numpy "np.meshgrid(a)", DeviceArray.meshgrid(a), a:
  end

  def test_views_write_through_and_copies_do_not
    a = DeviceArray.zeros(1, 2, 2, dtype: :int32)
    copies = [a.tile(1), a.repeat(1, axis: 0), a.roll(0), a.roll(2, axis: 1), a.pad(0), a.pad(0, mode: :wrap),
              a.diff(0), a.real, a.conj,
              a.broadcast_to(a.shape), a.take(0, axis: 0), DeviceArray.einsum("ijk", a)]
    copies.each { _1.fill(9) }
    a.diagonal.fill(1)
    a.squeeze(0).split(2).last[0] = 5
    assert_equal [[[1, 0], [5, 1]]], a.to_a
    assert_predicate a.freeze.diagonal, :frozen?
  end

  def test_mistakes
    a = sample(2, 3)
    { /length 1/ => -> { a.squeeze(0) }, /does not broadcast/ => -> { a.broadcast_to(3, 3) },
      /equal parts/ => -> { a.split(3) },
      /negative/ => -> { a.repeat([1, -1], axis: 0) }, /width is -1/ => -> { a.pad(-1) },
      /:reflect/ => -> { a.pad(1, mode: :mirror) },
      /two axes/ => -> { sample(3).tril }, /different axes/ => -> { a.diagonal(axes: [0, -2]) },
      /2 shifts/ => -> { a.roll([1, 2], axis: 0) },
      /such pairs/ => -> { a.pad([1, 2, 3]) } }.each do |message, misuse|
      assert_raises_with(ArgumentError, message, &misuse)
    end
  end
end
