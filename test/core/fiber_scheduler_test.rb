# frozen_string_literal: true

require_relative "core_helper"

# Waits under the fiber scheduler of the async gem, each in a process of its own.
class FiberSchedulerTest < Minitest::Test
  include CoreHelper

  PRELUDE = <<~RUBY
    $VERBOSE = nil
    require "async"
    require "timeout"
    $stdout.sync = true
    gate, add = kernels.function("gate"), kernels.function("add")
    flag = Int32Buffer.new(1, page_locked: true)
    x = DeviceArray.from([0], dtype: :int32)
    hold = -> { flag[0] = 0; gate.call(flag, SGC.gpu? ? 4_000_000 : 2_000_000_000, threads: 1) }
  RUBY

  def setup
    skip "needs the async gem" unless run_ruby("-e", "require 'async'").last.success?
  end

  def test_every_wait_lets_other_tasks_run
    assert_equal %w[true] * 5, under_async(<<~RUBY)
      [-> { CUContext.synchronize }, -> { CUStream.current.synchronize }, -> { CUEvent.create.record.synchronize },
       -> { x.to_a }, -> { 2000.times { add.call(x, 1, 1, threads: 1) } }].each do |wait|
        hold.call
        ticks = 0
        opener = task.async { 5.times { sleep(0.002) && ticks += 1 }; flag[0] = 1 }
        wait.call
        p ticks == 5
        opener.wait
      end
    RUBY
  end

  def test_timeouts_and_stops_end_a_wait
    assert_equal %w[Timeout::Error Async::TimeoutError stopped [5]], under_async(<<~RUBY)
      [Timeout.method(:timeout), task.method(:with_timeout)].each do |limit|
        hold.call
        limit.call(0.05) { CUContext.synchronize }
      rescue Timeout::Error, Async::TimeoutError => e
        puts e.class
        flag[0] = 1
        CUContext.synchronize
      end
      waiter = task.async { hold.call; CUContext.synchronize }
      sleep 0.02
      waiter.stop
      puts waiter.status
      flag[0] = 1
      add.call(x, 5, 1, threads: 1)
      p x.to_a
    RUBY
  end

  def test_one_tasks_timeout_leaves_anothers_work_and_stream
    assert_equal ["[3, true]"], under_async(<<~RUBY)
      patient = task.async do
        CUStream.create do |stream|
          hold.call
          add.call(x, 3, 1, threads: 1)
          stream.synchronize
          [x.to_a.first, CUStream.current == stream]
        end
      end
      task.async { CUStream.create { Timeout.timeout(0.05) { CUContext.synchronize } } rescue flag[0] = 1 }.wait
      p patient.wait
    RUBY
  end

  def test_a_fault_reaches_its_own_task
    cpu_only("a fault would cost the GPU's context")

    assert_equal ["[0]", "SGC::CU::Error::CULaunchFailedError"], under_async(<<~RUBY)
      faulty = CUModule.compile("__global__ void k() { for (volatile int i = 0; i < 300000; i++); __trap(); }")
      guilty = task.async { faulty.function("k").call(block: 1); sleep 0.01 until $read; (x.to_a rescue $!.class) }
      $read = p(x.to_a)
      p guilty.wait
    RUBY
  end

  def test_a_search_lets_other_tasks_run
    assert_equal ["true"], under_async(<<~RUBY)
      require "madison"
      matrix = Madison::Matrix.from_texts(Array.new(30_000) { "\#{_1 % 7} \#{_1 % 11} \#{_1 % 13}" })
      ticks = 0
      ticker = task.async { loop { sleep(0.001) && ticks += 1 } }
      matrix.top_k(k: 5, engine: :native)
      ticker.stop
      p ticks.positive?
    RUBY
  end

  private

  def under_async(body) = in_process(program("#{PRELUDE}Async do |task|\n#{body}end.wait\n")).lines(chomp: true)
end
