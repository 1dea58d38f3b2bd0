# frozen_string_literal: true

require "original/helper"

class OriginalRuntimeStreamTest < RuntimeTest
  def test_a_streams_life_in_both_spellings
    empty = CudaStream.new

    assert_fails(CudaInvalidResourceHandleError, 33) { empty.query }
    assert_same empty, empty.create
    [empty, CudaStream.create].each { |stream| assert_life(stream) }
  end

  def test_an_events_life_in_both_spellings
    empty = CudaEvent.new

    assert_fails(CudaInvalidResourceHandleError, 33) { empty.record }
    assert_same empty, empty.create
    [empty, CudaEvent.new.create(:cudaEventBlockingSync), CudaEvent.new.create(3), CudaEvent.create,
     CudaEvent.create(:BLOCKING_SYNC, :DISABLE_TIMING), *CudaEventFlags.symbols.map { CudaEvent.create(_1) }]
      .each do |event|
      [[], [0], [CudaStream.create]].each { |stream| assert_same event, event.record(*stream) }
      assert_life(event)
    end
    assert_raises(ArgumentError) { CudaEvent.create(:NOPE) }
  end

  def test_waiting_for_events_recorded_or_not
    stream = CudaStream.create
    [CudaEvent.create, CudaEvent.create.record].each do |event|
      assert_same stream, stream.wait_event(event)
      assert_same stream, stream.wait_event(event, 0)
      assert_nil CudaStream.wait_event(event)
      assert_nil CudaStream.wait_event(event, 0)
    end
    assert_raises(TypeError) { stream.wait_event(stream) }
  end

  def test_elapsed_time
    started = now
    start = CudaEvent.create.record.synchronize
    sleep 0.02
    stop = CudaEvent.create.record.synchronize

    assert_includes 15.0..((now - started) * 1000), CudaEvent.elapsed_time(start, stop)
    assert_fails(CudaInvalidResourceHandleError, 33) { CudaEvent.elapsed_time(start, CudaEvent.create) }
  end

  def test_queries_are_false_while_work_is_pending_and_that_is_no_error
    gpu_only("needs work that takes a known time")
    stream = CudaStream.create
    event = CudaEvent.create
    CudaFunction.load_lib_file(fixture("original", "kernels.ptx"))
    CudaFunction.configure(Dim3.new(1), Dim3.new(1), 0, stream).setup(100_000_000)
    CudaFunction.new("linger").launch

    assert_equal [false, false, 0], [event.record(stream).query, stream.query, get_last_error]
    assert_equal [true, true], [event.synchronize.query, stream.query]
  ensure
    CudaFunction.unload_all_libs
  end

  private

  def assert_life(handle)
    refute_predicate handle.to_api, :null?
    assert_equal handle.to_api, handle.to_ptr
    assert_same handle, handle.synchronize
    assert_same true, handle.query
    assert_nil handle.destroy
    assert_predicate handle.to_ptr, :null?
    assert_fails(CudaInvalidResourceHandleError, 33) { handle.synchronize }
  end
end
