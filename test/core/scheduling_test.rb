# frozen_string_literal: true

require_relative "core_helper"

class SchedulingTest < Minitest::Test
  include CoreHelper

  def test_a_stream_block_is_current_then_waited_for_and_destroyed
    buffer = Int32Buffer.new(3, page_locked: true)
    stream = CUStream.create do |own|
      assert_equal own.to_api, CUStream.current.to_api
      kernel("add").call(buffer, 4, 3, threads: 3)
      own
    end
    assert_equal [4, 4, 4], buffer.to_a
    assert_predicate CUStream.current.to_api, :null?
    assert_raises(CUInvalidHandleError) { stream.query }
  end

  def test_blocks_clean_up_after_an_exception
    before = CUDevice.get(0).primary_context.use { CUContext.current.to_api }
    CUDevice.get(0).primary_context.use do
      made = nil
      assert_raises(IOError) do
        CUContext.create(CUDevice.get(0)) do |context|
          CUStream.create do
            (made = context) && raise(IOError)
          end
        end
      end
      assert_equal [false, before], [made.alive?, CUContext.current.to_api]
      assert_predicate CUStream.current.to_api, :null?
    end
  end

  def test_query_and_events_follow_the_work
    stream, other = Array.new(2) { CUStream.create(non_blocking: true) }
    event = CUEvent.create
    while_busy(stream) do
      event.record(stream)
      assert_equal [false, false, true], [stream.query, event.query, other.query]
      refute other.wait_event(event).query
    end
    assert_equal [true, true], [other.synchronize.query, event.done?]
  end

  def test_the_default_stream_waits_for_ordinary_streams
    while_busy(CUStream.create) { refute CUStream.current.query }
    assert CUStream.current.synchronize.query
  end

  def test_priorities_are_clamped_to_the_devices
    range = CUStream.priorities
    assert_operator range.min, :<, range.max
    assert_equal([range.min, range.max, range.min], [:high, :low, -999].map { CUStream.create(priority: _1).priority })
    assert_raises(ArgumentError) { CUStream.create(priority: :urgent) }
  end

  def test_measure_waits_for_the_blocks_work
    buffer = Int32Buffer.new(50_000, page_locked: true)
    add = kernel("add")
    [nil, CUStream.create].each_with_index do |stream, turn|
      assert_operator CUEvent.measure(stream:) { add.call(buffer, 1, 50_000, threads: 50_000) }, :>, 0
      assert_equal turn + 1, buffer[49_999]
    end
  end

  def test_arrays_are_ordered_with_non_blocking_streams
    stream = CUStream.create(non_blocking: true)
    add = kernel("add")
    copy = kernel("copy")
    x, y = Array.new(2) { ints([1]) }
    while_busy do
      add.call(x, 10, 1, threads: 1)
      copy.call(y, x, 1, threads: 1, stream:)
      refute stream.query
    end
    assert_equal [11], y.to_a
    while_busy(stream) do
      add.call(y, 100, 1, threads: 1, stream:)
      copy.call(x, y, 1, threads: 1)
    end
    assert_equal [111], x.to_a
  end

  def test_a_graph_runs_only_when_replayed_and_reads_memory_afresh
    input = Int32Buffer.from([1, 2], page_locked: true)
    output = Int32Buffer.new(2, page_locked: true)
    graph = CUGraph.capture do
      work = DeviceArray.empty(2, dtype: :int32)
      CUMemory.memset(work, 0)
      CUMemory.transfer(from: input, to: work, bytes: 4)
      3.times { CUModule.compile(SOURCE).function("add").call(work, 5, 2, threads: 2) }
      CUMemory.transfer(from: work, to: output)
      work.free
    end
    collect_everything
    CUContext.synchronize
    squatter = ints([-1, -1])
    assert_equal [6, [0, 0]], [graph.size, output.to_a]
    [[7, nil], [8, CUStream.create]].each do |value, stream|
      input[0] = value
      graph.launch(stream:)
      CUContext.synchronize
      assert_equal [value + 15, 15], output.to_a
    end
    assert_equal [-1, -1], squatter.to_a
  end

  def test_a_graph_destroyed_while_queued_still_runs
    x = ints([0])
    add = kernel("add")
    graph = CUGraph.capture { add.call(x, 1, 1, threads: 1) }
    while_busy { 2.times { graph.launch } && 2.times { graph.destroy } }
    assert_equal [2], x.to_a
    assert_raises(CUInvalidHandleError) { graph.launch }
    assert_equal 0, CUGraph.capture { nil }.launch.size
  end

  def test_what_a_graph_cannot_hold_is_refused_and_ends_the_capture
    x = ints([1])
    [-> { CUStream.current.synchronize }, -> { read(x, 4) }, -> { CUMemory.transfer(from: "1234", to: x) },
     -> { CUEvent.create.record.synchronize }].each do |work|
      assert_raises_with(CUStandardError, /cannot be part of a graph/) { CUGraph.capture { work.call } }
    end
    assert_raises(ArgumentError) { CUGraph.capture { CUGraph.capture { nil } } }
    leaked = nil
    CUGraph.capture { leaked = _1 }
    assert_raises_with(CUInvalidHandleError, /ended/) { kernel("add").call(x, 1, 1, threads: 1, stream: leaked) }
    assert_equal [1], x.to_a
  end
end
