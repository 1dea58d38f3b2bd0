# frozen_string_literal: true

require_relative "helper"

# Graphs with parallel branches, and with arguments.
class GraphTest < Minitest::Test
  include CudaHelper

  SOURCE = <<~CUDA
    __global__ void affine(int* x, int times, int plus) { x[threadIdx.x] = x[threadIdx.x] * times + plus; }
    __global__ void add(const int* a, const int* b, int* out) { out[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x]; }
    __global__ void wide(const int4* x, double scale, int* out) { *out = x->w * scale; }
    __global__ void corner(cudaTextureObject_t t, int* out) { *out = tex2D<int>(t, 0, 0); }
    // Gives up after about a second.
    __global__ void meet(volatile int* flags, int own) {
      flags[own] = 1;
      for (long long start = clock64(); !flags[1 - own] && clock64() - start < 2000000000;) {}
      flags[2 + own] = flags[1 - own];
    }
  CUDA

  def setup = @code = CudaHelper.compiled[SOURCE] ||= CUModule.compile(SOURCE)

  def test_streams_that_wait_for_a_recorded_event_become_branches
    a, b, sum = Array.new(3) { ints(37) }
    expected = a.to_a.zip(b.to_a).map { |x, y| (((x * 2) + 1) * 3) + y + (x * 2) + 1 + 5 }
    side = CUStream.create
    graph = CUGraph.capture do |main|
      affine(a, 2, 1)
      add(a, b, b)
      side.wait_event(CUEvent.create.record(main))
      affine(a, 3, 0)
      side.use { affine(b, 1, 5) }
      main.wait_event(CUEvent.create.record(side))
      add(a, b, sum)
    end
    assert_equal [5, expected], [graph.size, graph.launch.then { sum.to_a }]
    side.use { affine(sum, 0, 7) }
    assert_equal [7], sum.to_a.uniq
  end

  def test_branches_run_side_by_side
    gpu_only "the CPU device runs branches one after another"
    flags = zeros(4, dtype: :int32)
    meet = @code.function("meet")
    CUGraph.capture { CUGraph.parallel(0..1) { meet.call(flags, _1, block: 1) } }.launch
    assert_equal [1] * 4, flags.to_a
  end

  def test_parallel_branches_nest_and_array_work_is_ordered_across_them
    x = floats(100_003)
    total = zeros(100_003)
    work = lambda do
      parts = CUGraph.parallel(1..3) do |i|
        CUGraph.parallel([1, 10]) { x * (i * _1) }.sum.tap { total.store(total + _1) }
      end
      total.store(total + parts.last)
    end
    graph = CUGraph.capture { work.call }
    2.times { graph.launch }
    work.call
    assert_equal x.to_a.map { _1 * 3 * 99 }, total.to_a
  end

  def test_a_stream_made_inside_a_capture_joins_it_and_cannot_be_waited_for
    x = zeros(3, dtype: :int32)
    event = CUEvent.create
    graph = CUGraph.capture do
      event.record
      CUStream.create do |side|
        side.wait_event(event)
        affine(x, 1, 4)
        assert_raises_with(CUStandardError, "cannot be part of a graph") { side.synchronize }
      end
      assert_raises_with(CUStandardError, "outside the capture") { CUStream.current.wait_event(CUEvent.create) }
    end
    assert_equal [[0] * 3, [4] * 3], [x.to_a, graph.launch.then { x.to_a }]
    assert_raises_with(CUStandardError, "record it again") { event.synchronize }
    assert_predicate event.record.synchronize, :done?
  end

  def test_each_replay_takes_its_own_arrays_and_numbers
    first = ints(37)
    graph = CUGraph.capture(first, 2) { |x, times| 3.times { affine(x, times, 1) } }
    jobs = [[first, 2], [ints(37), -3], [ints(3, 37)[1, true], 0], [ints(37), 5]]
    expected = jobs.map { |x, times| x.to_a.map { |value| 3.times.inject(value) { |v, _| (v * times) + 1 } } }
    jobs.drop(1).each { graph.launch(*_1) }
    graph.launch
    assert_equal expected, jobs.map { _1.first.to_a }
  end

  def test_array_operations_copies_and_fills_follow_the_arguments
    total = nil
    graph = CUGraph.capture(zeros(8, 12), zeros(8, 12)) do |from, to|
      CUMemory.memset(to, 0)
      CUMemory.transfer(from: from[0, true], to: to[7, true])
      to[1..6, 1..] = (from[0..5, 1..] * 2) + from[2.., ...-1]
      total = from.dot(from.transpose).sum(axis: 0)
    end
    batches = floats(3, 8, 12)
    pairs = [[floats(8, 12), floats(8, 12)], [batches[2, true, true], batches[1, true, true]]]
    (pairs + pairs.map(&:reverse)).each do |from, to|
      rows = from.store(floats(8, 12)).to_a
      graph.launch(from, to)
      middle = Array.new(6) { |i| [0, *Array.new(11) { |j| (rows[i][j + 1] * 2) + rows[i + 2][j] }] }
      assert_equal [[0] * 12, *middle, rows[0]], to.to_a
      assert_equal rows.map { |row| rows.sum { |other| row.zip(other).sum { _1.reduce(:*) } } }, total.to_a
    end
  end

  def test_ruby_kernels_textures_and_pointers_take_arguments_too
    shift = SGC.kernel { |x, by, scale| x[thread_index] = (x[thread_index] + by) * scale }
    graph = CUGraph.capture(DeviceArray.zeros(2), 1, 1.0) { |x, by, scale| shift.call(x, by, scale, block: 2) }
    assert_equal [-(2**40) * 1.5] * 2, DeviceArray.zeros(2).tap { graph.launch(_1, -(2**40), 1.5) }.to_a

    out = zeros(2, dtype: :int32)
    corner = @code.function("corner")
    graph = CUGraph.capture(CUTexture.new(ints(2, 2)), out.ptr) { |t, at| corner.call(t, at, block: 1) }
    graph.launch(CUTexture.new(image = ints(3, 3)), out.ptr.offset(4))
    GC.start
    assert_equal [0, image[0, 0]], out.to_a
  end

  def test_threads_replay_one_graph_with_their_own_arguments
    graph = CUGraph.capture(ints(5), 0) { |x, plus| affine(x, 1, plus) }
    results = Array.new(4) do |plus|
      Thread.new { zeros(5, dtype: :int32).tap { |x| 50.times { graph.launch(x, plus) } }.to_a.uniq }
    end
    assert_equal [[0], [50], [100], [150]], results.map(&:value)
  end

  def test_wrong_arguments_are_refused_and_nothing_runs
    out = zeros(1, dtype: :int32)
    graph = CUGraph.capture(ints(4), 1.0) { |x, scale| @code.function("wide").call(x, scale, out, block: 1) }
    assert_raises_with(ArgumentError, "given 1, expected 2") { graph.launch(ints(4)) }
    assert_raises_with(ArgumentError, "shape [8]") { graph.launch(ints(8), 1) }
    assert_raises_with(TypeError, "int32 DeviceArray") { graph.launch(floats(4), 1) }
    assert_raises_with(TypeError, "parameter 2 (double scale)") { graph.launch(ints(4), "1") }
    assert_raises_with(ArgumentError, "aligned to the 16") { graph.launch(ints(8)[1..4], 1) }
    assert_raises_with(ArgumentError, "strided") { graph.launch(ints(4, 4)[true, 0], 1) }
    copy = CUGraph.capture(ints(4), ints(4)) { |from, to| to.store(from + 1) }
    assert_raises_with(ArgumentError, "shares memory") { ints(4).then { copy.launch(_1, _1) } }
    assert_equal [0], out.to_a
  end

  def test_a_number_that_varies_cannot_be_fixed_by_mistake
    x = ints(3)
    leaked = nil
    CUGraph.capture(2) do |n|
      leaked = n
      [-> { n * 2 }, -> { 2 * n }, -> { x * n }, -> { x.map { _1 * n } }, -> { x.fill(n) },
       -> { @code.function("affine").call(x, 1, 1, block: n) }].each { assert_raises_with(TypeError, /graph/i, &_1) }
      sized = SGC.kernel { |size| local(:int32, size)[0] = 1 }
      assert_raises_with(ArgumentError, "size of an array") { sized.call(n, block: 1) }
    end
    assert_raises_with(ArgumentError, "its capture") { affine(x, leaked, 0) }
    assert_raises_with(ArgumentError, "its capture") { CUGraph.capture { affine(x, leaked, 0) } }
  end

  private

  def affine(x, times, plus) = @code.function("affine").call(x, times, plus, block: x.size)
  def add(a, b, out) = @code.function("add").call(a, b, out, block: a.size)
end
