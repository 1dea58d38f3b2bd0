# frozen_string_literal: true

require_relative "core_helper"

class LauncherTest < Minitest::Test
  include CoreHelper

  def test_it_launches_as_call_does_in_each_shape
    values = random_ints(1003)
    shapes = { { threads: 1003 } => 1003, { grid: 3, block: 7 } => 21, { block: 33 } => 33, { threads: 0 } => 0,
               { threads: 100, block: 64, shared: 16 } => 128, { grid: 2, block: 5, cooperative: true } => 10 }
    shapes.each do |shape, covered|
      x = ints(values)
      add = kernel("add").bind(**shape)

      [3, 4].each { assert_nil add.call(x, _1, 1003) }
      assert_equal values.each_with_index.map { |value, index| index < covered ? value + 7 : value }, x.to_a, shape
    end
  end

  def test_it_checks_every_calls_arguments
    add = kernel("add").bind(threads: 1)
    x = ints([1])

    assert_raises_with(TypeError, /kernel add, parameter 2/) { add.call(x, 1.5, 1) }
    assert_raises_with(ArgumentError, /given 2, expected 3/) { add.call(x, 1) }
    assert_raises_with(ArgumentError, /given 4, expected 3/) { add.call(x, 1, 1, threads: 2) }
    x.free

    assert_raises_with(CUInvalidHandleError, /freed/) { add.call(x, 1, 1) }
  end

  # Repeated launches take a short way, which everything that touches an array in between must end.
  def test_arrays_stay_right_whatever_comes_between_launches
    add = kernel("add").bind(threads: 5)
    stream = CUStream.create(non_blocking: true)
    x = ints(expected = random_ints(5))
    snapshots = []
    300.times do
      case rng.rand(9)
      when 0 then snapshots << [x * 2, expected.map { _1 * 2 }]
      when 1 then x.store(ints(expected = random_ints(5)))
      when 2 then x[1..] += 1 if (expected = [expected.first, *expected.drop(1).map(&:succ)])
      when 3 then kernel("add").call(x, 7, 5, threads: 5, stream:) || expected = expected.map { _1 + 7 }
      else add.call(x, 3, 5) || expected = expected.map { _1 + 3 }
      end
    end

    assert_equal [expected, snapshots.map(&:last)], [x.to_a, snapshots.map { _1.first.to_a }]
  end

  def test_the_short_way_takes_each_kind_of_number_and_refuses_as_the_long_one_does
    put = compile(<<~CUDA, "put").bind(block: 1)
      __global__ void put(float a, double* out, unsigned b, double c, int d, long long e, const float2* pair) {
        out[0] = a; out[1] = b; out[2] = c; out[3] = d; out[4] = e; out[5] = pair->y;
      }
    CUDA
    out = DeviceArray.from([0.0] * 6)
    floats = DeviceArray.from([1, 2, 3, 4], dtype: :float32)
    2.times { put.call(0.5, out, 4_000_000_000, 3, -7, -(2**40), floats[2..]) }

    assert_equal [0.5, 4e9, 3, -7, -(2**40), 4], out.to_a
    assert_raises(RangeError) { put.call(0.5, out, -1, 3, 0, 0, floats) }
    assert_raises(RangeError) { put.call(0.5, out, 1, 3, 2**31, 0, floats) }
    assert_raises(TypeError) { put.call(0.5, floats, 1, 3, 0, 0, floats) }
    assert_raises_with(ArgumentError, /aligned/) { put.call(0.5, out, 1, 3, 0, 0, floats[1..]) }
    assert_raises_with(ArgumentError, /strided/) { put.call(0.5, out, 1, 3, 0, 0, floats[(0..).step(2)]) }
  end

  def test_bind_refuses_a_wrong_shape_at_once
    add = kernel("add")

    assert_raises_with(ArgumentError, /give threads:/) { add.bind }
    assert_raises_with(ArgumentError, /not both/) { add.bind(threads: 1, grid: 1) }
    assert_raises_with(ArgumentError, /unknown keywords \[:blocks\]/) { add.bind(blocks: 1) }
    assert_raises_with(ArgumentError, /only keywords/) { add.bind(1, threads: 1) }
    assert_raises_with(TypeError, /CUStream/) { add.bind(threads: 1, stream: :fast) }
    assert_raises(CUInvalidHandleError) { CUFunction.new.bind(threads: 1) }
    assert_raises(TypeError) { CUFunction::Launcher.new }
  end

  def test_it_follows_the_current_stream_unless_it_was_given_one
    x = ints([0])
    stream = CUStream.create
    following, fixed = [nil, stream].map { kernel("add").bind(threads: 1, stream: _1) }
    graph = CUGraph.capture { following.call(x, 100, 1) || fixed.call(x, 1, 1) }

    assert_equal [1, [1]], [graph.size, x.to_a]
    graph.launch

    assert_equal [101], x.to_a
  end

  def test_it_keeps_its_kernel_until_the_module_is_unloaded
    code = CUModule.compile(SOURCE)
    add = code.function("add").bind(threads: 2)
    collect_everything
    arrays = [ints([1, 2]), ints([3, 4])].each { add.to_proc.call(_1, 1, 2) }

    assert_equal [[2, 3], [4, 5]], arrays.map(&:to_a)
    assert_match(/Launcher add\(int\* x, int amount, int n\), grid \[1, 1, 1\], block \[32, 1, 1\]/, add.inspect)
    code.unload

    assert_raises_with(CUInvalidHandleError, /unloaded/) { add.call(arrays.first, 1, 2) }
  end
end
