# frozen_string_literal: true

require "original/helper"

class OriginalDriverStreamTest < DriverTest
  def test_a_streams_life_in_both_spellings
    empty = CUStream.new

    assert_same empty, empty.create
    [empty, CUStream.new.create(0), CUStream.create, CUStream.create(0)].each do |stream|
      refute_predicate stream.to_api, :null?
      assert_same stream, stream.synchronize
      assert_same true, stream.query
      assert_nil stream.destroy
      assert_raises(CUInvalidHandleError) { stream.query }
      assert_raises(CUInvalidHandleError) { kernels.function("hit").launch_grid_async(1, stream) }
    end
  end

  def test_an_events_life_in_both_spellings
    empty = CUEvent.new

    assert_same empty, empty.create
    [empty, CUEvent.new.create(3), CUEvent.create, CUEvent.create(:BLOCKING_SYNC, :DISABLE_TIMING),
     *CUEventFlags.symbols.map { CUEvent.create(_1) }].each do |event|
      assert_same true, event.query
      [[], [0], [CUStream.create]].each { |stream| assert_same event, event.record(*stream) }
      assert_same event, event.synchronize
      assert_same true, event.query
      refute_predicate event.to_api, :null?
      assert_nil event.destroy
      assert_raises(CUInvalidHandleError) { event.record }
    end
  end

  def test_bad_flags
    assert_raises(ArgumentError) { CUEvent.create(:NOPE) }
    assert_raises(CUInvalidValueError) { CUEvent.new.create(1 << 20) }
    assert_raises(CUInvalidValueError) { CUStream.create(1 << 20) }
  end

  def test_waiting_for_events_recorded_or_not
    stream = CUStream.create
    [CUEvent.create, CUEvent.create.record].each do |event|
      assert_same stream, stream.wait_event(event)
      assert_same stream, stream.wait_event(event, 0)
      assert_nil CUStream.wait_event(event)
      assert_nil CUStream.wait_event(event, 0)
    end
  end

  def test_elapsed_time_is_in_milliseconds
    started = now
    start = CUEvent.create.record.synchronize
    sleep 0.02
    stop = CUEvent.create.record.synchronize

    assert_includes 15.0..((now - started) * 1000), CUEvent.elapsed_time(start, stop)
  end

  def test_elapsed_time_needs_two_timed_and_recorded_events
    recorded = CUEvent.create.record.synchronize

    [CUEvent.create, CUEvent.create(:DISABLE_TIMING).record.synchronize, CUEvent.new].each do |bad|
      assert_raises(CUInvalidHandleError) { CUEvent.elapsed_time(recorded, bad) }
    end
  end

  def test_queries_are_false_while_work_is_pending
    gpu_only("needs work that takes a known time")
    first, second, event = CUStream.create, CUStream.create, CUEvent.create # rubocop:disable Style/ParallelAssignment
    linger(first)
    second.wait_event(event.record(first))

    assert_equal [false] * 3, [first, second, event].map(&:query)
    second.synchronize

    assert_equal [true] * 3, [first, second, event].map(&:query)
  end
end
