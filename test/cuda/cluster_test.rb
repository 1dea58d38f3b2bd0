# frozen_string_literal: true

require_relative "helper"

# Thread-block clusters, and their distributed shared memory.
class ClusterTest < Minitest::Test
  include CudaHelper

  def setup = needs_capability(9)

  def test_each_block_knows_its_place
    out = zeros(6, 4, 6, dtype: :int32)
    clusters("places").call(out, grid: [4, 6], block: 1, cluster: [2, 3])
    assert_equal Array.new(6) { |y| Array.new(4) { |x| [(y % 3 * 2) + (x % 2), 6, y % 3, x / 2, 2, 2] } }, out.to_a
  end

  def test_blocks_read_each_others_shared_memory
    [1, 2, 3, 8, 16].product([0, 1, 5]) do |cluster, step|
      values = ints(2, cluster, 70)
      expected = values.to_a.map { _1.rotate(step).map(&:reverse) }
      clusters("rotate").call(values, step, grid: 2 * cluster, block: 70, cluster:)
      assert_equal expected, values.to_a
    end
  end

  def test_threads_grow_to_whole_clusters_whether_given_or_declared
    ways = [["rotate", [1], { cluster: 3 }], ["rotate_fixed", [], {}], ["rotate_fixed", [], { cluster: 3 }]]
    ways.each do |name, step, given|
      values = ints(2, 3, 33)
      expected = values.to_a.map { _1.rotate.map(&:reverse) }
      clusters(name).bind(threads: 4 * 33, block: 33, **given).call(values, *step)
      assert_equal expected, values.to_a
    end
  end

  def test_atomics_reach_other_blocks_also_in_a_graph_with_arguments
    bins = zeros(4 * 11, dtype: :int32)
    graph = CUGraph.capture(ints(1001)) do |values|
      clusters("histogram").call(values, 1001, bins, 11, grid: 8, block: 96, cluster: 4, shared: 44)
    end
    values = Array.new(1001) { rng.rand(44) }
    graph.launch(DeviceArray.from(values, dtype: :int32))
    assert_equal Array.new(44) { values.count(_1) }, bins.to_a
  end

  def test_bulk_copies
    values = ints(3, 96)
    assert_equal values.to_a.map(&:reverse), ints(3, 96).tap { clusters("bulk").call(values, _1, true, block: 96) }.to_a
  end

  def test_impossible_shapes_are_refused
    launch = ->(name, *step, **shape) { clusters(name).call(nil, *step, block: 1, **shape) }
    assert_raises_with(CUInvalidValueError, "multiple") { launch["rotate", 0, grid: 5, cluster: 2] }
    assert_raises_with(CUInvalidValueError, "multiple") { launch["rotate_fixed", grid: 4] }
    assert_raises_with(CUInvalidValueError, "__cluster_dims__") { launch["rotate_fixed", grid: 6, cluster: 2] }
    assert_raises_with(CUInvalidValueError, "1 to 8") { launch["rotate", 0, grid: [5, 5], cluster: [5, 5]] }
    [0, 17].each { |cluster| assert_raises_with(ArgumentError, "1 to 16") { launch["rotate", 0, grid: 34, cluster:] } }
  end

  def test_the_cpu_device_finds_misuse
    launch = ->(**shape) { clusters("leaves_early").call(ints(2, 8), grid: 2, block: 8, **shape) }
    assert_reported("has exited", "cluster.sync()", "clusters.cu:") { launch[cluster: 2] }
    assert_reported("block 1 of a cluster of 1", "cluster:") { launch.call }
    assert_reported("can never complete", "cluster") { clusters("stuck").call(grid: 2, block: 64, cluster: 2) }
    assert_reported("has not been waited for") { clusters("bulk").call(ints(3, 96), ints(3, 96), false, block: 96) }
  end

  private

  def clusters(name) = kernel("clusters.cu", name)
end
