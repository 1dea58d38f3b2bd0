# frozen_string_literal: true

require "test_helper"
require "madison/matrix"

# Matrix and Dimension as they were in 2010.
class MadisonOriginalTest < Minitest::Test
  include Madison

  Buffer = SGC::Memory::Buffer

  def matrix(*vectors, type: :float, count: vectors.size, dimension: 2)
    vectors.inject(Matrix.new(type, count, dimension), :<<)
  end

  def dots(a, b) = a.scores(b, metric: :dot).to_a

  def test_a_new_matrix
    m = Matrix.new(:float, 3, 2)

    assert_equal [3, 2, 6], [m.count, m.vectors_dimension, m.size]
    assert_equal [Buffer, [0] * 6, Buffer, [0.0] * 6], [m.keys.class, m.keys.to_a, m.values.class, m.values.to_a]
    assert_same m, m << { a: 1 }
    assert_equal [3, "#<Madison::Matrix 3x2 @last_id=1>"], [m.count, m.inspect]
  end

  def test_new_checks_its_arguments
    assert_raises(RuntimeError) { Matrix.new(:complex, 1, 1) }
    assert_raises_with(ArgumentError, /count/) { Matrix.new(:float, -1, 1) }
    assert_raises_with(TypeError, /vectors_dimension/) { Matrix.new(:float, 1, "2") }
  end

  def test_it_touches_no_device_and_pads_only_on_request
    program = 'require "madison/matrix"; m = Madison::Matrix.new(:float, 1, 2**30) << { a: 4 }; m.compare_to(m)'

    assert_equal "0\t 0\t 4.000\n", in_process(program, env: { "SGC_DEVICE" => "gpu", "CUDA_VISIBLE_DEVICES" => "" })
    assert_equal 10**12, (Matrix.new(:float, 10**6, 10**6) << { a: 1 }).size
  end

  def test_rows_take_the_first_pairs_in_order_before_and_after_padding
    m = matrix({ 9 => 0.5, 3 => 2, 4 => 7 }, count: 3)
    keys = m.keys
    m << { -1 => 0.1 }

    assert_equal [9, 3, -1, 0, 0, 0], keys.to_a
    assert_equal [0.5, 2, [0.1].pack("f").unpack1("f"), 0, 0, 0], m.values.to_a
  end

  def test_a_full_matrix_raises
    assert_raises_with(RuntimeError, /full/) { matrix({ a: 1 }) << { b: 1 } }
    assert_raises_with(RuntimeError, /full/) { Matrix.from_texts(["a"]) << { b: 1 } }
  end

  def test_a_bad_vector_changes_nothing
    m = Matrix.new(:float, 1, 2).tap(&:keys)
    { "1" => TypeError, nil => TypeError, Float::NAN => ArgumentError, 1e39 => RangeError }.each do |value, error|
      assert_raises_with(error, /row 0, key :b/) { m << { a: 1, b: value } }
    end
    assert_raises(TypeError) { m << [1, 2] }
    assert_raises(FrozenError) { m.dup.freeze << {} }
    assert_equal [[0, 0], "#<Madison::Matrix 1x2 @last_id=0>"], [m.values.to_a, m.inspect]
  end

  def test_integer_matrices_truncate_and_convert
    %i[int long].each do |type|
      m = matrix({ a: 2.9, b: 3 }, type:)

      assert_equal [13.0], dots(m, m)
      assert_equal [[2, 3], Buffer.element_size(type)], [m.values.to_a, m.values.element_size]
    end
    assert_raises(RangeError) { matrix({ a: 2**31 }, type: :int) }
  end

  def test_equal_keys_match_and_distinct_keys_never_do
    # "plumless" and "buckeroo" have the same CRC-32.
    keys = ["plumless", "buckeroo", :plumless, 1, 1.0, "1", (2**32) + 1, [1, 2], nil, 0,
            matrix({ "plumless" => 1 }).keys[0]]
    identity = keys.product(keys).map { |a, b| a.eql?(b) ? 1.0 : 0.0 }
    a = matrix(*keys.map { { _1 => 1 } }, dimension: 1)
    b = matrix(*keys.map { { _1.dup => 1 } }, dimension: 1)

    assert_equal identity, dots(a, b)
    assert_equal keys.size - 1, a.keys.to_a.uniq.size
    assert_equal identity, dots(a, b)
    assert_equal a.keys.to_a, b.keys.to_a
    assert_equal identity, (capture_io { a.compare_to(b) }.first.lines.map { Float(_1.split.last) })
  end

  def test_keys_show_the_same_numbers_in_another_run
    program = 'require "madison/matrix"; p((Madison::Matrix.new(:float, 1, 2) << { "fox" => 1, hen: 1 }).keys.to_a)'

    assert_equal "#{matrix({ hen: 1, "fox" => 1 }).keys.to_a.reverse}\n", in_process(program)
  end

  def test_queries_see_writes_to_the_buffers
    a = matrix({ "x" => 1, "y" => 2 })
    b = matrix({ "y" => 8, "z" => 5 })

    assert_equal [16], dots(a, b)
    b.values[0] = 3
    assert_equal [6], dots(a, b)
    b.keys[1] = a.keys[0]
    assert_equal [11], dots(a, b)
    b.values = Buffer.new(:int, 2).tap { _1[1] = 9 }
    assert_equal [9], dots(a, b)
    b.keys = a.keys
    assert_equal [18], dots(a, b)
    assert_same a.keys, b.keys
  end

  def test_queries_see_added_rows
    m = matrix({ a: 1 }, count: 2)

    assert_equal [[], []], m.top_k.to_a
    assert_equal [[0, 1]], (m << { a: 2 }).groups(min_score: 1)
  end

  def test_writers_refuse_what_cannot_serve
    m = matrix({ a: 1 })

    assert_raises_with(ArgumentError, /needs 2 elements/) { m.values = Buffer.new(:float, 1) }
    assert_raises_with(TypeError, /must be a Buffer/) { m.keys = [1, 2] }
    assert_equal [1], dots(m, m)
  end

  def test_a_matrix_from_vectors_or_texts_has_live_buffers_too
    m = Matrix.from_vectors([{ 5 => 2 }, { 5 => 3, 6 => 4 }])

    assert_equal [2, 2, 4], [m.count, m.vectors_dimension, m.size]
    assert_equal [[5, 2], [0, 0], [5, 3], [6, 4]], m.keys.to_a.zip(m.values.to_a)
    m.dimensions(0, 0).value = 1
    assert_equal [1, 3, 3, 25], dots(m, m)

    texts = Matrix.from_texts(["red fox", "hen"]).tap(&:keys)
    assert_equal [0], texts.vectorize(["fox"]).top_k(texts)[0].map(&:first)
  end

  def test_a_copy_is_independent
    [matrix({ a: 1 }, count: 2), matrix({ a: 1 }, count: 2).tap { _1.dimensions(0, 0).key }].each do |m|
      (m.dup << { a: 5 }).dimensions(0, 0).value = 7

      assert_equal [1, 0, 0, 0], m.values.to_a
    end
  end

  def test_a_dimension_is_a_live_view
    m = matrix({ 1 => 4, 7 => 0.5 }, count: 2)
    slot = m.dimensions(0, 1)

    assert_same slot, m.dimensions(0, 1)
    assert_equal [0, 1, 7, 0.5], [slot.i, slot.j, slot.key, slot.value]
    assert_equal "#<Madison::Dimension (0, 1) 7 => 0.5>", slot.inspect
    m.values[1] = 3
    assert_equal 3, slot.value

    moved = Dimension.new(m, 0, 1)
    moved.i = 1
    moved.j = 0
    moved.key = 8
    moved.value = 2
    assert_equal [[1, 7, 8, 0], [4, 3, 2, 0]], [m.keys.to_a, m.values.to_a]
  end

  def test_a_slot_outside_the_matrix_raises
    m = Matrix.new(:float, 3, 2)
    [[0, 2], [3, 0], [-1, 0], [1, -1]].each { |slot| assert_raises(IndexError) { m.dimensions(*slot) } }
    assert_raises(TypeError) { m.dimensions(0, 0.5) }

    moved = Dimension.new(m, 0, 0).tap { _1.j = 2 }
    assert_raises(IndexError) { moved.value = 1 }
    assert_match(/outside/, moved.inspect)
  end

  def test_it_loads_silently_from_any_path_in_any_order
    [%w[madison/matrix], %w[rubycu], %w[rubycuda madison/comparable], %w[madison/comparable madison]].each do |paths|
      out, err, = run_ruby(*paths.map { "-r#{_1}" }, "-e", "p Madison::Dimension, Madison::Matrix.new(:int, 1, 2).size")

      assert_equal ["Madison::Dimension\n2\n", ""], [out, err], paths
    end
  end

  def test_what_matrix_includes
    assert_empty [SGC::Cuda, Madison::Comparable, Madison::Comparable::InstanceMethods] - Matrix.ancestors
    assert_kind_of Madison::Comparable::ClassMethods, Matrix
    assert_equal [16, 16, 4], [Matrix::BLOCK_SIZE, Matrix::CLUSTER_SIZE, Matrix::INTEGER_SIZE]
  end
end
