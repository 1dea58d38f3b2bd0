# frozen_string_literal: true

require_relative "kernel_helper"

class KernelThreadsTest < RubyKernelTest
  def test_positions
    kernel = SGC.kernel do |out|
      x, y, z = thread_position
      digits = [*thread_idx, *block_idx, *block_dim, *grid_dim, thread_index, thread_count]
      out[z, y, x] = digits.inject { |sum, n| (sum * 10) + n }
    end
    kernel.call(out = zeros(4, 3, 8), grid: [2, 3, 2], block: [4, 1, 2])
    expected = [*0..3].product([*0..2], [*0..7]).map do |z, y, x|
      [x % 4, 0, z % 2, x / 4, y, z / 2, 4, 1, 2, 2, 3, 2, x, 8].join.to_i
    end
    assert_equal expected, out.to_a.flatten
  end

  def test_grid_stride_visits_each_index_once
    SGC.kernel { |x| grid_stride(x.size) { |i| x[i] += i } }.call(x = zeros(1001), grid: 3, block: 32)
    assert_equal [*0..1000], x.to_a
  end

  def test_shared_shapes_may_come_from_the_launch
    ["block_dim.x", "n", "x.size", nil].each do |size|
      kernel = SGC.kernel("|x, n| s = shared(#{[":int64", *size].join(", ")}); t = thread_idx.x
                           s[t] = x[t]; sync_threads; x[t] = s[-1 - t]")
      [7, 50].each do |count|
        kernel.call(x = array([*1..count], :int64), count, block: count, shared: size ? 0 : 8 * count)
        assert_equal [*1..count].reverse, x.to_a
      end
    end
  end

  def test_local_arrays_start_as_zeros_each_time_and_arrays_can_be_swapped
    kernel = SGC.kernel do |x, y|
      3.times do |turn|
        counts = local(x.dtype, 2, 2)
        counts[1, turn % 2] += 1
        x[0] += counts.sum
        x, y = y, x
      end
    end
    kernel.call(x = zeros(1), y = zeros(1), block: 1)
    assert_equal [2, 1], [x[0], y[0]]
  end

  def test_atomics
    kernel = SGC.kernel do |values, out|
      next if thread_index >= values.size

      value = values[thread_index]
      atomic_add(out, 0, value)
      atomic_sub(out, [1], 1)
      atomic_min(out, 2, value)
      atomic_max(out, 3, value)
      atomic_add(out, 5, 1) if atomic_cas(out, 4, 0, 7).zero?
      atomic_add(out, -1, atomic_exchange(out, 6, 1))
    end
    values = Array.new(777) { rng.rand(5..999) }
    %i[int32 int64 uint32 uint64 float32 float64].each do |dtype|
      kernel.call(array(values, dtype), out = array([0, 1000, 5000, 0, 0, 0, 0, 0], dtype), threads: 777)
      assert_equal [values.sum, 223, *values.minmax, 7, 1, 1, 776], out.to_a, dtype
    end
  end

  def test_bitwise_atomics
    kernel = SGC.kernel do |out|
      atomic_or(out, 0, 0, 1 << thread_index)
      atomic_and(out, [0, 1], ~(1 << thread_index))
      atomic_xor(out, 0, 2, thread_index)
    end
    %i[int32 int64 uint32 uint64].each do |dtype|
      kernel.call(out = array([[0, 255, 0]], dtype), block: 7)
      assert_equal [[127, 128, 7]], out.to_a
    end
  end

  def test_shuffles_and_reductions
    code = "shuffle(v, 3), shuffle_down(v, 2), shuffle_up(v, 1), shuffle_xor(v, 5), " \
           "warp_sum(v), warp_min(v), warp_max(v)"
    assert_in_each_lane(code) do |warp, lane|
      [warp[3], warp[lane + 2] || warp[lane], warp[[lane - 1, 0].max], warp[lane ^ 5], warp.sum, *warp.minmax]
    end
  end

  def test_votes
    code = "ballot(v > 50), lane_index, sync_threads_count(v > 50), " \
           "warp_any(v > 97) & !sync_threads_all(v < 0) ? 1 : 0"
    assert_in_each_lane(code) do |warp, lane, all|
      [warp.each_with_index.sum { |v, at| v > 50 ? 1 << at : 0 }, lane, all.count { _1 > 50 }, warp.max > 97 ? 1 : 0]
    end
  end

  def test_warp_sum_leaves_out_lanes_that_have_ended_or_are_missing
    kernel = SGC.kernel do |x|
      i = thread_index
      next if (i % 3).zero?

      x[i] = warp_sum(i)
    end
    kernel.call(x = zeros(41), block: 41)
    sums = (0..40).each_slice(32).map { |warp| warp.reject { (_1 % 3).zero? }.sum }
    assert_equal (0..40).map { (_1 % 3).zero? ? 0 : sums[_1 / 32] }, x.to_a
  end

  def test_random_numbers_are_seeded_and_well_spread
    kernel = SGC.kernel { |x| [rand, rand(1..6), rand_norm].each_with_index { |drawn, j| x[thread_index, j] = drawn } }
    draw = -> { zeros(20_480, 3, dtype: :float64).tap { kernel.call(_1, threads: 20_480) }.to_a.transpose }
    DeviceArray.srand(TestHelper.seed)
    uniform, dice, normal = first = draw.call
    assert_empty uniform & draw.call.first
    DeviceArray.srand(TestHelper.seed)
    assert_equal first, draw.call
    assert_equal [*0..9], uniform.map { (_1 * 10).floor }.uniq.sort
    assert_in_delta 0.25, uniform.each_cons(2).sum { |a, b| a * b } / 20_480, 0.01
    assert_equal [*1..6], dice.uniq.sort
    dice.tally.each_value { assert_in_delta 20_480 / 6, _1, 300 }
    assert_in_delta 1, normal.sum { _1 * _1 } / 20_480, 0.05
  end

  private

  # The code lists numbers of a thread's value `v`. The block gives them from the warp's values, the lane and all.
  def assert_in_each_lane(code)
    kernel = SGC.kernel("|x, out| v = x[i = thread_index]; [#{code}].each_with_index { |one, j| out[i, j] = one }")
    values = Array.new(64) { rng.rand(100) }
    expected = values.each_slice(32).flat_map { |warp| Array.new(32) { |lane| yield warp, lane, values } }
    %i[int16 int64 float32 float64].each do |dtype|
      kernel.call(array(values, dtype), out = zeros(64, expected.first.size), block: 64)
      assert_equal expected, out.to_a, dtype
    end
  end
end
