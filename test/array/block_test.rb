# frozen_string_literal: true

require_relative "array_helper"

# `map` with a Ruby block.
class ArrayBlockTest < ArrayTest
  def test_blocks_give_what_rubys_map_gives
    list = random_list(131)
    k = 7
    [proc { |x| (x / k) + (x % -3) }, proc { _1.even? ? _1 / 2 : (3 * _1) + 1 }, proc { |x| x.abs.clamp(3, 50)**2 },
     proc { |x| x.positive? && x < 50 }, proc { |x| (x * 0.37).round + (x << 33 >> k) }, proc { |x| x.fdiv(3) },
     proc { |x| (1..4).sum { |i| x * i } }, proc { |x| 5.times { |i| break i if i * 20 > x } }, :abs.to_proc,
     proc { |x| [x, 0].max }, proc { |x| x.gcd(60) }, proc { |x| [5, 6, 7][x % 3] }, proc { 3 }, proc { _1 },
     proc { |x| x.bit_length }].each do |block|
      assert_same_values list.map(&block), array(list, :int32).map(&block), block.inspect
    end
  end

  def test_a_block_fuses_with_the_operations_round_it
    a, b = Array.new(2) { floats(1000) }
    slope = 0.1
    result = nil
    count = launches do
      result = DeviceArray.map(a * 2, b) do |x, y|
        next y if y > 1

        3.times { x = x.positive? ? Math.sqrt(x) : x * slope }
        x + y
      end + 1
    end
    bent = a.to_a.map { |x| x.positive? ? (2 * x)**0.125 : x * 0.002 }
    expected = bent.zip(b.to_a).map { |x, y| y > 1 ? y + 1 : x + y + 1 }
    assert_all_close expected, result
    assert_equal [1, :float32], [count, result.dtype]
  end

  def test_operands_broadcast
    table = array([10, 20, 30, 40, 50], :int64)
    rows = counting(2, 1)
    assert_equal [[5, 6, 7], [6, 7, 8]], DeviceArray.map(rows, counting(3), 5) { |x, y, z| x + y + z }.to_a
    assert_equal [[0, 0, 0], [1, 1, 1]], DeviceArray.map(rows, counting(3)) { |x, _| x }.to_a
    assert_equal [[10, 20, 30], [20, 30, 40]], rows.map([0, 1, 2]) { |i, j| table[i + j] }.to_a
    assert_equal [[0, 2], [4, 6]], DeviceArray.map(counting(2, 2), counting(2, 2), &:+).to_a
    assert_equal [], counting(0).map { 1 / _1 }.to_a
    assert_raises_with(ArgumentError, /\[2\] and \[3\]/) { DeviceArray.map(counting(2), counting(3), &:+) }
  end

  def test_dtypes
    { float16: :float16, float32: :float32, int8: :float64, complex64: :complex64 }.each do |given, expected|
      assert_equal expected, counting(3, dtype: given).map { _1 * 0.5 }.dtype
    end
    a = counting(3)
    assert_equal %i[int64 bool uint8], [a.map { _1 + 1 }, a.map(&:odd?), a.map(dtype: :uint8) { _1 }].map(&:dtype)
    assert_equal [Complex(-3, 4)], array([Complex(1, 2)]).map { _1 * _1 }.to_a
    assert_equal [true, false], array([false, true]).map(&:!).to_a
  end

  def test_the_result_is_a_copy
    a = counting(3, dtype: :int64)
    b = a.map { _1 }
    a[0] = 9
    assert_equal [0, 1, 2], b.to_a
  end

  def test_faults_raise_only_where_ruby_would
    a = counting(4)
    assert_raises_with(ZeroDivisionError, /#{__FILE__}:#{__LINE__}/) { a.map { 6 / _1 }.to_a }
    assert_equal [0, 6, 3, 2], a.map { _1.zero? ? 0 : 6 / _1 }.to_a
    assert_equal [6, 3, 2], a.map(checked: false) { 6 / _1 }.to_a.drop(1)
    assert_raises(FloatDomainError) { array([NAN]).map(&:round).to_a }
    assert_raises(IndexError) { a.map { [1, 2][_1] }.to_a }
    assert_raises_with(SGC::KernelError, /gives a String/) { a.map { "text" } }
    assert_raises_with(ArgumentError, /given 1, expected 2/) { a.map { |x, y| x + y } }
  end

  def test_a_graph_replays_a_block
    a = counting(3, dtype: :int64)
    n = 2
    graph = CUGraph.capture { a.store(a.map { _1 * 6 / n }.map { _1 + 1 }) }
    2.times { graph.launch }
    assert_equal [4, 13, 22], a.to_a
  end
end
