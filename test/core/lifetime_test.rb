# frozen_string_literal: true

require_relative "core_helper"

class LifetimeTest < Minitest::Test
  include CoreHelper

  def test_queued_work_keeps_memory_that_is_freed_or_collected
    copy = kernel("copy")
    [nil, CUStream.create, CUStream.create(non_blocking: true)].each do |stream|
      values = random_ints(1000)
      results = Array.new(3) { Int32Buffer.new(1000, page_locked: true) }
      sources = [ints(values), ints(values), Int32Buffer.from(values, page_locked: true)]
      CUContext.synchronize
      while_busy(stream) do
        results.zip(sources) { |result, source| copy.call(result, source, 1000, threads: 1000, stream:) }
        Thread.new { sources.first.free }.join
        sources.clear
        collect_everything
        Array.new(4) { ints([0] * 1000) }
      end
      CUContext.synchronize
      results.each { assert_equal values, _1.to_a }
    end
  end

  def test_work_outlives_its_stream_event_and_module
    x = ints([0])
    code = CUModule.compile(SOURCE)
    add = code.function("add")
    stream = CUStream.create
    while_busy(stream) do
      add.call(x, 3, 1, threads: 1, stream:)
      CUEvent.create.record(stream).destroy
      stream.destroy
      code.unload
      collect_everything
    end
    assert_equal [3], x.to_a
    assert_raises_with(CUInvalidHandleError, /unloaded/) { add.call(x, 1, 1, threads: 1) }
  end

  def test_pointers_and_kernels_keep_what_they_came_from
    source = "__device__ int total = 5; __global__ void bump(const int* by) { total += *by; }"
    bump, (total,) = CUModule.compile(source).then { [_1.function("bump"), _1.global("total")] }
    by = ints([0, 37]).ptr.offset(4)
    host = Int32Buffer.new(2_000_000).offset(1_999_999)
    collect_everything
    bump.call(by, threads: 1, block: 1)
    CUMemory.memcpy_dtoh(host, total, 4)
    assert_equal [42], read(host, 4).unpack("l")
  end

  def test_everything_works_under_gc_stress
    add = kernel("add")
    result = with_gc_stress do
      x = ints([1, 2])
      graph = CUGraph.capture { add.call(x, 10, 2, threads: 2) }
      CUStream.create(non_blocking: true) { add.call(x.ptr.offset(4), 1, 1, threads: 1) }
      graph.launch
      CUMemory.transfer(from: x, to: Int32Buffer.new(2, page_locked: true)).to_a
    end
    assert_equal [11, 13], result
  end

  def test_objects_of_a_destroyed_context_raise
    objects = CUContext.create(CUDevice.get(0)) do
      code = CUModule.compile(SOURCE)
      [code, code.function("add"), CUStream.create, CUEvent.create, CUDevice.malloc(4), ints([1]), CUGraph.capture do
                                                                                                     nil
                                                                                                   end]
    end
    code, add, stream, event, pointer, array, graph = objects
    [-> { code.function("add") }, -> { add.call(nil, 0, 0, threads: 1) }, -> { stream.query }, -> { event.record },
     -> { read(pointer, 4) }, -> { pointer.free }, -> { array.to_a }, -> { graph.launch },
     -> { kernel("add").call(pointer, 1, 1, threads: 1) }].each do |use|
      assert_raises_with(CUInvalidContextError, /destroyed/, &use)
    end
  end

  def test_dropping_large_arrays_neither_runs_out_nor_collects_every_turn
    out = in_process(program(<<~RUBY), env: { "SGC_CPU_MEMORY" => "256M" })
      size = CUMemory.mem_info[:free] / 40
      before = GC.count
      400.times { DeviceArray.empty(size, dtype: :uint8) }
      print GC.count - before
    RUBY
    assert_includes 1..100, Integer(out)
  end

  def test_exhaustion_gives_the_figures_and_loses_nothing
    kept = ints([1, 2])
    total = CUDevice.get(0).total_mem
    assert_raises_with(CUOutOfMemoryError, /asked for .* \(#{total + 1} bytes\)/, /used/, /free/) do
      DeviceArray.empty(total + 1, dtype: :uint8)
    end
    assert_equal [1, 2], kept.to_a
  end

  def test_a_full_device_is_relieved_by_the_collector
    cpu_only "it would fill a card that other tests are using"
    # Many small arrays, since the collector may mistake something on the stack for one or two of them.
    assert_equal "40 40", in_process(program(<<~RUBY), env: { "SGC_CPU_MEMORY" => "64M" })
      def fill_with_old_garbage
        Array.new(60) { DeviceArray.empty(1 << 20, dtype: :uint8) }.tap { 3.times { GC.start } }.clear
      end
      fill_with_old_garbage
      print DeviceArray.empty(40 << 20, dtype: :uint8).then { |array| (array.size >> 20).tap { array.free } }, " "
      fill_with_old_garbage
      print 40 unless CUDevice.malloc(40 << 20).null?
    RUBY
  end
end
