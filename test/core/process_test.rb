# frozen_string_literal: true

require_relative "core_helper"

class ProcessTest < Minitest::Test
  include CoreHelper

  WAITS = { "context" => "CUContext.synchronize", "stream" => "CUStream.current.synchronize",
            "event" => "CUEvent.create.record.synchronize", "copy" => "x.to_a",
            "launches" => "100_000.times { add.call(x, 1, 1, threads: 1) }" }.freeze

  def test_require_makes_no_cuda_call
    assert_equal "[]", in_process(<<~RUBY)
      require "rubycu"
      SGC::CU::Int32Buffer.from([1]).dup
      print File.read("/proc/self/maps").scan(/libcuda|libnvrtc/)
    RUBY
  end

  def test_choosing_the_device_without_a_gpu
    hidden = { "CUDA_VISIBLE_DEVICES" => "" }
    ask = lambda { |choice|
      run_ruby("-rsgc/cu", "-e", "print SGC.gpu?, SGC.gpu?", env: hidden.merge("SGC_DEVICE" => choice))
    }
    assert_equal ["falsefalse", ""], ask.call("cpu").first(2)
    out, err, = ask.call(nil)
    assert_equal ["falsefalse", 1], [out, err.lines.size]
    assert_match(/CPU device.*SGC_DEVICE=cpu/, err)
    assert_match(/install the NVIDIA driver.*CUNoDeviceError/, ask.call("gpu")[1])
    assert_match(/gpu or cpu.*ArgumentError/, ask.call("tpu")[1])
    assert_equal gpu?, SGC.gpu?
  end

  def test_every_wait_lets_threads_run_and_yields_to_timeout
    x = ints([0])
    add = kernel("add")
    scope = binding
    WAITS.each do |name, wait|
      ticks = 0
      ticker = Thread.new { loop { sleep(0.002) && ticks += 1 } }
      while_busy { assert_raises(Timeout::Error, name) { Timeout.timeout(0.1) { scope.eval(wait) } } }
      ticker.kill.join
      assert_operator ticks, :>, 1, name
      CUContext.synchronize
    end
    add.call(CUMemory.memset(x, 0), 2, 1, threads: 1)
    assert_equal [2], x.to_a
  end

  def test_ctrl_c_ends_a_wait_and_a_trapped_signal_does_not
    assert_equal "trapped 1 interrupted", in_process(program(<<~RUBY))
      flag = Int32Buffer.new(2, page_locked: true)
      gate, add = kernels.function("gate"), kernels.function("add")
      signal_soon = ->(name) { spawn("sleep 0.2; kill -\#{name} \#{Process.pid}") }
      trap("USR1") { print "trapped "; flag[0] = 1 }
      trap("INT", "DEFAULT")
      gate.call(flag, 4_000_000 * (SGC.gpu? ? 1 : 100), threads: 1)
      add.call(flag.offset(1), 1, 1, threads: 1)
      signal_soon.call("USR1")
      CUContext.synchronize
      print flag[1]
      flag[0] = 0
      gate.call(flag, 4_000_000 * (SGC.gpu? ? 1 : 100), threads: 1)
      signal_soon.call("INT")
      begin
        CUContext.synchronize
      rescue Interrupt
        print " interrupted" if flag[0].zero?
        flag[0] = 1
      end
    RUBY
  end

  def test_objects_work_from_any_thread_and_context_stacks_are_their_own
    CUContext.create(CUDevice.get(0)) do |context|
      add = CUModule.compile(SOURCE).function("add")
      shared = CUStream.create
      arrays = Array.new(4) { ints([0] * 50_000) }
      threads = arrays.each_with_index.map do |array, index|
        Thread.new do
          empty = CUContext.current.to_api.null?
          sums = Array.new(20) { add.call(array, index, 100, threads: 100, stream: shared) || array.to_a.sum }
          [empty, sums]
        end
      end
      assert_equal Array.new(4) { |index| [true, (1..20).map { _1 * 100 * index }] }, threads.map(&:value)
      assert_equal context.to_api, CUContext.current.to_api
    end
  end

  def test_destroying_a_context_that_other_threads_use_only_raises
    context = CUContext.create(CUDevice.get(0))
    array = DeviceArray.zeros(3 << 20, dtype: :int32)
    threads = Array.new(3) do
      Thread.new do
        loop { array.to_binary }
      rescue CUInvalidContextError => e
        e
      end
    end
    sleep 0.05
    context.destroy
    threads.each { assert_match(/destroyed/, _1.value.message) }
  end

  def test_require_then_fork_works
    assert_equal "[3][3][3]", in_process(program(<<~RUBY))
      work = -> { x = DeviceArray.from([1], dtype: :int32); kernels.function("add").call(x, 2, 1, threads: 1); print x.to_a }
      2.times { Process.wait(fork(&work)) }
      work.call
    RUBY
  end

  def test_fork_after_use_spares_the_parent
    out = in_process(program(<<~RUBY))
      x = DeviceArray.from([1], dtype: :int32)
      locked = Int32Buffer.from([7], page_locked: true)
      add = kernels.function("add")
      busy = Thread.new { loop { DeviceArray.zeros(100_000, dtype: :int32).to_binary } }
      5.times do
        Process.wait(fork { puts((add.call(x, 1, 1, threads: 1) || x.to_a.inspect rescue $!.message), locked[0]); GC.start })
        abort "the child failed" unless $?.success?
      end
      busy.kill.join
      add.call(x, 10, 1, threads: 1)
      p x.to_a
    RUBY
    *children, parent = out.lines(chomp: true)
    assert_equal [10, "[11]"], [children.size, parent]
    children.each_slice(2) do |result, locked|
      assert_match gpu? ? /fork/ : /\A\[2\]\z/, result
      assert_equal "7", locked
    end
  end

  def test_exit_is_silent_and_keeps_its_status
    out, err, status = run_ruby("-e", program(<<~RUBY))
      flag = Int32Buffer.new(1, page_locked: true)
      gate = kernels.function("gate")
      graph = CUGraph.capture { gate.call(flag, 10, threads: 1) }
      CUContext.create(CUDevice.get(0))
      $kept = [Int32Buffer.new(9, managed: true), CUDevice.malloc(9), CUEvent.create, DeviceArray.zeros(9)]
      gate.call(flag, SGC.gpu? ? 300_000 : 2_000_000_000, threads: 1)
      graph.launch
      Thread.new { gate.context.synchronize }
      sleep 0.02
      exit 7
    RUBY
    assert_equal ["", "", 7], [out, err, status.exitstatus]
  end

  FAULT = <<~RUBY
    faulty = CUModule.compile("__global__ void give_up() { __trap(); }").function("give_up")
    kernels.function("add").call(nil, 0, 0, threads: 1)
    begin
      faulty.call(threads: 1)
      print "launched; "
      CUContext.synchronize
    rescue CULaunchFailedError => e
      print e.message
    end
  RUBY

  def test_a_fault_names_the_kernel
    out = in_process(program(FAULT))
    assert_match(/give_up/, out)
    assert_match(/add, give_up.*context is lost.*SGC_LAUNCH_BLOCKING/, out) if gpu?
  end

  def test_blocking_launches_raise_at_the_faulty_one
    out = in_process(program(FAULT), env: { "SGC_LAUNCH_BLOCKING" => "1" })
    assert_match(/give_up/, out)
    refute_match(/launched;|add, /, out)
  end
end
