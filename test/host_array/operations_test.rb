# frozen_string_literal: true

require_relative "host_array_helper"

# The operations that are not programs.
class HostOperationsTest < HostArrayTest
  SORTED_SHAPES = [[1, 25], [1, 2000], [1, 70_001], [3, 2100], [37, 3], [21, 100], [18, 1500], [5, 16_500]].freeze

  def test_integers_sort_stably
    ranges = { uint8: 0..255, int16: -999..999, int32: -(2**31)...(2**31), int64: -(2**63)...(2**63),
               uint64: 0...(2**64) }
    SORTED_SHAPES.product(ranges.to_a) do |shape, (dtype, range)|
      assert_sorts(integers(*shape, dtype:, range:)) { _1 }
    end
  end

  def test_floats_sort_stably_with_nan_last
    SORTED_SHAPES.product(%i[float16 float32 float64], [[INF, -INF], [NAN, 0.0, -0.0]]) do |shape, dtype, specials|
      values = Array.new(shape.reduce(:*)) { rng.rand(20).zero? ? specials.sample(random: rng) : rng.rand(-9.0..9)**3 }
      assert_sorts(DeviceArray.from(values, dtype:, shape:)) { _1.nan? ? 2000 : _1.clamp(-1000, 1000) + 0.0 }
    end
  end

  def test_scans_along_any_axis
    [[100_001], [3, 40_000], [40_000, 3], [600, 1100], [2, 700, 70], [5000, 7]].each do |shape|
      shape.each_index do |axis|
        a = integers(*shape, dtype: %i[int32 int64 float32 float64].sample(random: rng))
        expected = lines(flat(a), shape, [axis]).flat_map { running_sums(_1) }
        assert expected == lines(flat(a.cumsum(axis:)), shape, [axis]).flatten, "#{a.dtype} #{shape} along #{axis}"
      end
    end
  end

  def test_bincount_with_few_bins_and_with_many
    [[5, 3], [100_000, 10], [600_001, 5000], [600_001, 100_000]].each do |size, bins|
      keys = integers(size, range: 0...bins)
      weights = integers(size, dtype: :float32)
      counts, sums = Array.new(2) { [0] * bins }
      keys.to_a.zip(weights.to_a) { |key, weight| [counts[key] += 1, sums[key] += weight] }
      assert_list counts, keys.bincount(minlength: bins), "#{size} in #{bins}"
      assert_list sums, keys.bincount(weights, minlength: bins), "#{size} in #{bins}, weighted"
    end
  end

  # A product times a vector is the left factor times the right factor's product with it, which Ruby finds quickly.
  def test_products_of_any_sizes_and_layouts
    sizes = [[1, 1, 1], [130, 70, 260], [3000, 40, 1], [1, 40, 3000], [5, 30_000, 1], [1, 30_000, 5], [9, 20_000, 7]]
    sizes.product(%i[int16 int32 int64 float16 float32 float64]) do |(rows, inner, columns), dtype|
      left, right = [[rows, inner], [inner, columns]].map { any_view(_1, dtype:, range: -1..1) }
      probe = random_list(columns, 1..999)
      assert_equal times(left, times(right, probe)), times(left.dot(right), probe), "#{dtype} #{[rows, inner, columns]}"
    end
  end

  def test_batches_of_products
    [[[200, 3, 4], [200, 4, 2]], [[6, 50, 40], [40, 30]], [[3, 2, 9000], [3, 9000, 2]]].each do |shapes|
      left, right = shapes.map { integers(*_1, dtype: :float64) }
      product = left.dot(right)
      probe = random_list(right.shape.last)
      left.shape.first.times do |n|
        expected = times(left[n, false], times(right.ndim == 2 ? right : right[n, false], probe))
        assert_equal expected, times(product[n, false], probe)
      end
    end
  end

  private

  def running_sums(line) = line.each_with_object([]) { |x, sums| sums << (x + (sums.last || 0)) }

  def times(matrix, vector) = matrix.to_a.map { |row| row.zip(vector).sum { |x, y| x.to_i * y } }

  def assert_sorts(keys)
    rows = keys.to_a
    orders = rows.map { |row| row.each_index.group_by { yield row[_1] }.sort_by(&:first).flat_map(&:last) }
    message = "#{keys.dtype} #{keys.shape}"
    assert orders == keys.argsort(axis: 1).to_a, message
    sorted = rows.zip(orders).flat_map { |row, order| order.map { row[_1] } }
    assert sorted.pack("d*") == flat(keys.sort(axis: 1)).pack("d*"), message
  end
end
