# frozen_string_literal: true

require_relative "cuda_array_helper"
require_relative "../../rakelib/shipped_ptx"

# float32 keeps its accuracy with no float64 in a loop, which most cards run at 1/32 or 1/64 of the rate.
class SinglePrecisionTest < CudaArrayTest
  def test_small_terms_survive_beside_large_ones
    values = (random_list(5000, 0.0..1.0) + ([1e7, -1e7] * 500)).shuffle(random: rng).map { single(_1) }
    a = array([values], :float32)
    assert_all_close [values.sum], both_ways { a.sum(axis: 1) }, 1e-7
    assert_all_close [values.sum], both_ways { a.transpose.contiguous.sum(axis: 0) }, 1e-7
  end

  def test_a_long_running_sum_is_rounded_once
    [[[70_000], 0], [[20_000, 2], 0], [[3, 128], 1]].each do |shape, axis|
      totals = DeviceArray.full(*shape, 0.1, dtype: :float32).cumsum(axis:).swapaxes(axis, -1).to_a.flatten
      expected = totals.each_index.map { single(0.1) * ((_1 % shape[axis]) + 1) }
      assert_all_close expected, totals, 1.001 * (2**-24r)
    end
  end

  def test_a_sum_may_pass_the_greatest_float32_on_the_way
    rows = [[3e38, 3e38, -3e38, -2e38], [3e38, 3e38, 0, 0], [INF, 1, 2, 3], [INF, -INF, 0, 0]]
    sums = both_ways { array(rows, :float32).sum(axis: 1) }.to_a
    assert_in_epsilon 1e38, sums.first, 1e-6
    assert_same_values [INF, INF, NAN], sums.drop(1)
  end

  def test_products_keep_their_digits_and_their_range
    values = (random_list(3000, 0.9..1.11) + ([1e30] * 9) + ([1e-30] * 9)).map { single(_1) }
    assert_in_epsilon values.reduce(:*), both_ways { array([values], :float32).prod(axis: 1) }[0], 1e-7
    assert_in_epsilon values.reduce(:*), array(values, :float32).cumprod[-1], 1e-7
    rows = [[-0.0, 3], [INF, -2], [INF, 0], [1e-40, 1e30], [1e30, 1e30]].map { |row| row.map { single(_1) } }
    assert_same_values(rows.map { single(_1.reduce(:*)) }, both_ways { array(rows, :float32).prod(axis: 1) })
  end

  def test_no_loop_of_a_reduction_has_float64_on_sm_86
    KERNELS.choose(:compiled)
    a = floats(64, 2000)
    work = [-> { a.sum }, -> { a.sum(axis: 0) }, -> { a.mean(axis: 1) }, -> { a.var(axis: 0) }, -> { a.stddev },
            -> { a.prod(axis: 1) }, -> { a.dot(a[0, true]) }, -> { a - a.mean(axis: 1, keepdims: true) }]
    sources = work.flat_map { SGC.profile(&_1).launches }.map(&:source).uniq
    assert_operator sources.size, :>=, work.size
    sources.each { assert_empty float64_in_loops(ptx_for_sm86(_1)) }
    refute_empty float64_in_loops(ptx_for_sm86(SGC.profile { a.cast(:float64).sum }.launches.first.source))
  end

  def test_the_shipped_scans_have_no_float64
    scans = File.read(ShippedPtx.array.path).split("\n// module ").grep(/\Ascan_\w+_f(16|32)\n/)
    assert_equal 4, scans.size
    assert_empty scans.join.lines.grep(/\.f64/)
  end

  private

  # The disk cache has the PTX of whatever is compiled.
  def ptx_for_sm86(source)
    Dir.mktmpdir do |cache|
      before = ENV.fetch("SGC_CACHE_DIR", nil)
      ENV["SGC_CACHE_DIR"] = cache
      CUModule.compile(source, options: %w[-arch=compute_86 --fmad=false --std=c++17])
      File.binread(Dir["#{cache}/*"].first)[/\.target sm_86[^\0]*/]
    ensure
      ENV["SGC_CACHE_DIR"] = before
    end
  end

  # The float64 instructions between a label and a jump back to it.
  def float64_in_loops(ptx)
    lines = ptx.lines.map(&:strip)
    labels = lines.each_with_index.to_h
    loops = lines.each_with_index.filter_map { |line, at| line[/bra\S*\s+(\$\w+);/, 1]&.then { labels["#{_1}:"]..at } }
    loops.flat_map { lines[_1] }.grep(/\.f64/)
  end
end
