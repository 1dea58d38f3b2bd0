# frozen_string_literal: true

require_relative "array_helper"

class ArrayDotTest < ArrayTest
  def test_products_of_each_kind_at_awkward_sizes
    %i[int32 int8 float16 float32
       float64].product([[1, 1, 1], [3, 1, 2], [1, 5, 4], [4, 5, 1], [65, 17, 66]]) do |dtype, (m, k, n)|
      a, b = [[m, k], [k, n]].map { |shape| matrix(*shape) }
      result = array(a, dtype).dot(array(b, dtype))
      assert_equal [dtype, product(a, b)], [result.dtype, result.to_a], [dtype, m, k, n].inspect
    end
  end

  def test_views_of_any_strides
    base = array(matrix(12, 12), :float32)
    views = [base[0..3, 0..3], base.transpose[1..4, 2..5], base[(0..) % 3, (0..) % 3], base.reverse[0..3, 0..3]]
    views.product(views) { |a, b| assert_equal product(a.to_a, b.to_a), a.dot(b).to_a }
  end

  def test_batches_broadcast
    a = Array.new(2) { [matrix(3, 4)] }
    b = Array.new(3) { matrix(4, 2) }
    %i[int32 float32].each do |dtype|
      left = array(a, dtype)
      right = array(b, dtype)
      assert_equal a.map { |(one)| b.map { |other| product(one, other) } }, left.dot(right).to_a
      assert_equal b.map { |other| product(a[0][0], other) }, left[0, 0, false].dot(right).to_a
      backwards = right.reverse(0)
      assert_equal b.reverse.map { |one| product(one.transpose, one) }, backwards.swapaxes(1, 2).dot(backwards).to_a
    end
  end

  def test_vectors_numbers_and_empty_factors
    a = counting(2, 3)
    assert_equal [5, [5, 14], [3, 4, 5]],
                 [counting(3).dot(counting(3)), a.dot(counting(3)).to_a, counting(2).dot(a).to_a]
    assert_equal [[0, 2], [[0, 0], [0, 0]]], [counting(2).dot(2).to_a, counting(2, 0).dot(counting(0, 2)).to_a]
    assert_same_values [1.5, 6.0], a.dot([0.5, 0.5, 0.5])
  end

  def test_float32_keeps_its_full_precision
    a = DeviceArray.full([64, 64], 1 + (2.0**-20), dtype: :float32)
    assert_equal a.to_a, a.dot(DeviceArray.eye(64, dtype: :float32)).to_a
  end

  def test_floats_multiply_without_cublas
    assert_equal "[[7.0, 10.0], [15.0, 22.0]]\n", in_process(<<~RUBY, env: { "SGC_CUBLAS" => "none" })
      require "sgc/cu"
      p SGC::CU::DeviceArray.from([[1, 2], [3, 4]], dtype: :float32).then { |a| a.dot(a).to_a }
    RUBY
  end

  def test_mismatched_shapes
    assert_raises_with(ArgumentError, /\[2, 3\]/, /3 and 2/) { counting(2, 3).dot(counting(2, 3)) }
    assert_raises_with(ArgumentError, /\[2, 1, 1\]/, /\[3, 1, 1\]/) { counting(2, 1, 1).dot(counting(3, 1, 1)) }
    assert_raises(ArgumentError) { counting(2).dot(counting(1)) }
  end

  private

  def matrix(rows, columns) = Array.new(rows) { random_list(columns, -2..2) }

  def product(a, b) = a.map { |row| b.transpose.map { |column| row.zip(column).sum { |x, y| x * y } } }
end
