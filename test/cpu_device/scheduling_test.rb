# frozen_string_literal: true

require_relative "helper"

class CpuSchedulingTest < Minitest::Test
  include CpuDeviceHelper

  def setup = cpu_only("these kernels would spin or fault on a GPU")

  def test_a_short_kernel_ends_at_its_launch_and_a_long_one_in_queries
    launch("append", result = cell, 1, 10)

    assert_equal 1, result[0]

    launch("append", result, 2, LONG)

    assert_equal 1, result[0]
    nil until CUStream.current.query

    assert_equal 12, result[0]
  end

  def test_a_spinning_kernel_sees_the_hosts_write
    launch("wait_for", flag = cell)
    reached = CUEvent.create.record

    refute_predicate reached, :query
    assert_equal(600, status_of { CUEvent.elapsed_time(reached, reached) })
    flag[0] = 1

    assert_predicate reached.synchronize, :query
  end

  def test_threads_that_wait_do_not_keep_others_from_the_device
    streams = Array.new(3) { CUStream.create(non_blocking: true) }
    flag = cell
    memory = CUDevice.malloc(64)
    streams.each { |stream| launch("wait_for", flag, stream:) }
    waiters = streams.map { |stream| Thread.new { stream.synchronize } }
    Timeout.timeout(60) do
      50.times { CUMemory.transfer(from: "x" * 64, to: memory) }
      launch("append", flag, 1, 0)
      waiters.each(&:join)
    end

    assert_equal 1, flag[0]
  end

  def test_a_late_fault_raises_once_at_the_next_wait
    memory = CUDevice.malloc(4)
    2.times { |index| launch("append", memory.offset(4), 1, (index + 1) * LONG) }

    assert_raises_with(CULaunchFailedError, /append/, /4-byte allocation/) { CUContext.synchronize }
    launch("append", result = cell, 5, 0)
    CUContext.synchronize

    assert_equal 5, result[0]
  end

  def test_a_fault_in_a_graph_raises_at_each_replay
    memory = CUDevice.malloc(4)
    graph = CUGraph.capture { launch("append", memory.offset(4), 1, 0) }

    2.times { assert_equal(700, status_of { graph.launch && CUContext.synchronize }) }
  end

  def test_both_sides_of_a_fork_finish_queued_work
    assert_equal %w[12 13], on_cpu(<<~RUBY)
      append, result = kernel("append"), cell
      append.call(result, 1, #{LONG}, grid: 1, block: 1)
      finish = ->(digit) { append.call(result, digit, 0, grid: 1, block: 1); p read(result) }
      Process.wait(fork { finish.call(2) })
      finish.call(3)
    RUBY
  end

  def test_forking_while_other_threads_run_kernels
    assert_equal ["true"], on_cpu(<<~RUBY)
      append, flag = kernel("append"), cell
      stream = CUStream.create(non_blocking: true)
      kernel("wait_for").call(flag, grid: 1, block: 1, stream:)
      waiters = Array.new(2) { Thread.new { stream.synchronize } }
      release = -> { append.call(flag, 1, 0, grid: 1, block: 1); stream.synchronize }
      children = Array.new(10) { sleep 0.005; fork { release.call; exit!(read(flag) == 1) } }
      release.call
      waiters.each(&:join)
      p children.all? { Process.wait2(_1).last.success? }
    RUBY
  end
end
