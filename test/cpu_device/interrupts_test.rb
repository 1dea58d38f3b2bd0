# frozen_string_literal: true

require_relative "helper"
require "madison"

# What an interrupted wait does to queued work, and who hears of a fault.
class CpuInterruptsTest < Minitest::Test
  include CpuDeviceHelper

  def setup = cpu_only("these kernels would spin or fault on a GPU")

  def test_a_timeout_gets_rid_of_endless_kernels_and_keeps_copies
    memory = device_cell(0)
    3.times { launch("wait_for", cell) }
    CUMemory.memcpy_htod_async(memory, Int32Buffer.from([7], page_locked: true), 4, 0)
    time_out

    assert_equal 7, read(memory)
  end

  def test_every_read_of_what_a_dropped_kernel_would_have_written_raises
    locked, managed, plain = targets = [cell, Int32Buffer.new(1, managed: true), device_cell(0)]
    array = DeviceArray.from([0], dtype: :int32)
    dropping { [*targets, array].each { launch("append", _1, 1, 0) } }
    reads = [-> { locked[0] }, -> { locked.to_a }, -> { locked.dup }, -> { managed[0] }, -> { managed.to_binary },
             -> { read(plain) }, -> { array.to_a }, -> { array[0] }, -> { array.sum }, -> { (array + 1).to_a },
             -> { CUMemory.transfer(from: locked, to: device_cell(0)) }, -> { Thread.new { read(plain) }.value }]

    quietly { 2.times { reads.each { assert_lost(&_1) } } }
  end

  def test_what_a_dropped_kernel_only_reads_is_kept
    source = DeviceArray.from([3, 4], dtype: :int32)
    target = source.new_zeros
    copy = CUModule.compile("__global__ void copy(int* to, int* from) { to[threadIdx.x] = from[threadIdx.x]; }")
    flag = dropping { copy.function("copy").call(target, source, block: 2) }

    assert_equal [[3, 4], [0]], [source.to_a, flag.to_a]
    assert_lost { target.to_a }
  end

  def test_memory_reached_through_a_stored_pointer_or_a_variable_is_lost_too
    target = device_cell(0)
    pointer = CUDevice.malloc(8).tap { CUMemory.transfer(from: [target.ptr.address].pack("Q"), to: _1) }
    code = CUModule.compile("__device__ int total; __global__ void count() { atomicAdd(&total, 1); }")
    dropping do
      launch("follow", pointer, 5)
      code.function("count").call(block: 1)
    end

    assert_lost { read(target) }
    assert_lost { read(code.global("total").first) }
  end

  def test_whatever_is_computed_or_copied_from_lost_memory_is_lost
    lost, copied, computed = Array.new(3) { device_cell(0) }
    add = CUModule.compile("__global__ void add(int* to, const int* from) { *to = *from + 1; }").function("add")
    dropping { launch("append", lost, 1, 0) }

    assert_lost { CUMemory.transfer(from: lost, to: copied) }
    assert_lost { add.call(computed, lost, block: 1) }
    2.times { [copied, computed].each { |memory| assert_lost { read(memory) } } }
  end

  def test_lost_bytes_come_back_as_they_are_written_again
    buffer = Int32Buffer.new(4, page_locked: true)
    set = CUModule.compile("__global__ void set(int* x, int value) { *x = value; }").function("set")
    dropping { set.call(buffer, 9, block: 1) }
    buffer[0] = 1
    set.call(buffer.offset(1), 2, block: 1)
    CUMemory.transfer(from: device_cell(3), to: buffer, to_offset: 8)

    assert_equal([1, 2, 3], Array.new(3) { buffer[_1] })
    assert_lost { buffer.to_a }
    assert_equal [1, 2, 3, 0], CUMemory.memset(buffer, 0, offset: 12).to_a
  end

  def test_a_page_locked_buffer_stays_lost_after_its_context_has_gone
    buffer = CUContext.create(device) do
      kernels = CUModule.compile_file(SOURCE)
      cell.tap do |target|
        kernels.function("append").call(target, 1, 2_000_000_000, block: 1)
        time_out
      end
    end

    assert_lost { buffer[0] }
  end

  def test_an_array_whose_first_read_timed_out_is_right_or_raises
    source = DeviceArray.seq(1000, dtype: :int32).evaluate
    (source * 2).to_a
    doubled = source * 2
    launch("wait_for", cell)

    assert_raises(Timeout::Error) { Timeout.timeout(0.05) { doubled.to_a } }
    assert_equal [*0...1000], source.to_a
    assert_equal((0...1000).map { _1 * 2 }, doubled.to_a)
  rescue CULaunchTimeoutError => e
    assert_match(/dropped|interrupted/, e.message)
    assert_equal [*0...1000], source.to_a
  end

  def test_an_interrupt_leaves_the_work_of_other_threads
    theirs = device_cell(0)
    launch("wait_for", cell)
    Thread.new { [1, 2].each { launch("append", theirs, _1, LONG) } }.join
    time_out

    assert_equal 12, read(theirs)
  end

  def test_a_killed_thread_takes_its_own_kernels_alone
    ours, theirs = Array.new(2) { device_cell(0) }
    launch("wait_for", flag = cell)
    launch("append", ours, 1, 0)
    waiter = Thread.new { launch("append", theirs, 1, 0) || CUContext.synchronize }
    sleep 0.05
    waiter.kill.join
    flag[0] = 1

    assert_equal 1, read(ours)
    assert_lost { read(theirs) }
  end

  def test_the_endless_kernel_of_an_ended_thread_goes_with_its_context
    context = CUContext.create(device)
    endless = CUModule.compile_file(SOURCE).function("wait_for")
    flag = cell
    Thread.new { endless.call(flag, block: 1) }.join

    assert_raises(Timeout::Error) { Timeout.timeout(0.05) { context.destroy } }
    Timeout.timeout(30) { context.destroy }

    refute_predicate context, :alive?
  end

  def test_madison_finds_the_same_neighbours_while_another_thread_keeps_timing_out
    texts = Array.new(150) { Array.new(5) { "w#{rng.rand(60)}" }.join(" ") }
    matrix = Madison::Matrix.from_texts(texts)
    search = Thread.new { matrix.top_k(k: 3, engine: :cuda) }
    dropping { nil } while search.alive?

    assert_equal matrix.top_k(k: 3, engine: :native), search.value
  end

  def test_a_fault_reaches_the_thread_that_launched_it
    launch("append", device_cell(0).offset(4), 1, LONG)

    assert_equal 5, Thread.new { read(device_cell(5)).tap { CUContext.synchronize } }.value
    assert_raises_with(CULaunchFailedError, /append/) { CUStream.current.synchronize }
    CUContext.synchronize
  end

  def test_until_it_does_others_cannot_read_what_the_kernel_would_have_written
    memory = device_cell(3)
    launch("append", memory.offset(4), 1, LONG)

    quietly { assert_raises_with(CULaunchFailedError, /faulted/) { Thread.new { read(memory) }.value } }
    assert_raises(CULaunchFailedError) { CUContext.synchronize }
    assert_equal 3, read(memory)
  end

  def test_each_thread_hears_of_its_own_fault
    go = Queue.new
    threads = Array.new(3) do |index|
      Thread.new do
        launch("append", CUDevice.malloc(4 * (index + 1)).offset(64), 1, LONG)
        go.pop
        assert_raises(CULaunchFailedError) { CUContext.synchronize }.message[/(\d+)-byte/, 1]
      end
    end
    sleep 0.01 until go.num_waiting == 3
    CUContext.synchronize
    go.close

    assert_equal %w[4 8 12], threads.map(&:value)
  end

  def test_the_fault_of_an_ended_thread_reaches_whoever_waits_for_the_whole_context
    memory = device_cell(0)
    Thread.new { launch("append", memory.offset(4), 1, LONG) }.join

    assert_equal 5, read(device_cell(5))
    assert_raises_with(CULaunchFailedError, /append/) { CUContext.synchronize }
    CUContext.synchronize
  end

  private

  def device_cell(value) = CUMemory.transfer(from: [value].pack("l"), to: CUDevice.malloc(4))
  def read(memory) = CUMemory.transfer(from: memory, to: Int32Buffer.new(1))[0]
  def time_out = assert_raises(Timeout::Error) { Timeout.timeout(0.03) { CUContext.synchronize } }
  def assert_lost(&) = assert_raises_with(CULaunchTimeoutError, /dropped when a wait was interrupted/, &)

  # Queues the block's kernels behind an endless one, and times out. Gives the flag that it was reading.
  def dropping
    launch("wait_for", flag = cell)
    yield
    time_out
    flag
  end

  def quietly
    reporting = Thread.report_on_exception
    Thread.report_on_exception = false
    yield
  ensure
    Thread.report_on_exception = reporting
  end
end
