# frozen_string_literal: true

require_relative "kernel_helper"

class KernelFaultsTest < RubyKernelTest
  def test_a_bad_index_names_the_line_the_index_and_the_thread_and_overwrites_nothing
    whole = zeros(12)
    line = __LINE__ + 1
    poke = SGC.kernel { |x, at| x[at] = 7 if thread_index == 70 }
    [4, -5, 2**40].each do |at|
      poke.call(whole[4...8], at, grid: 3, block: 32)
      assert_raises_with(IndexError, /#{__FILE__}:#{line}: index #{at} is outside `x`, whose size is 4/,
                         /thread \(6, 0, 0\) of block \(2, 0, 0\) of kernel poke/) { wait }
    end
    poke.call(whole[4...8], -4, threads: 99)
    assert_equal [0, 0, 0, 0, 7, 0, 0, 0, 0, 0, 0, 0], whole.to_a
  end

  def test_each_axis_is_checked
    SGC.kernel { |m| m[0, 3] = 1 }.call(zeros(4, 3), block: 1)
    assert_raises_with(IndexError, /index 3 is outside axis 1 of `m`, whose length is 3/) { wait }
    SGC.kernel { |m| m[0] = 1 }.call(zeros(0), block: 1)
    assert_raises_with(IndexError, /whose size is 0/) { wait }
  end

  def test_shared_local_and_ruby_arrays_are_checked
    ["shared(:int32, 4)[n] = 1", "x[0] = local(:int32, 2, 2)[n]", "x[0] = [1, 2, 3, 4][n]",
     "atomic_add(x, n, 1)"].each do |code|
      SGC.kernel("|x, n| #{code}").call(zeros(4), 4, block: 1)
      assert_raises_with(IndexError, /index 4 is outside/) { wait }
    end
  end

  def test_barriers_and_shuffles_after_a_fault_do_not_hang
    kernel = SGC.kernel do |x, out|
      tile = shared(:int64, 128)
      3.times do
        tile[thread_idx.x] = x[thread_index]
        sync_threads
        out[thread_index] = warp_sum(tile[0])
        sync_threads
      end
    end
    kernel.call(zeros(200), zeros(512), grid: 4, block: 128)
    assert_raises(IndexError) { wait }
    kernel.call(DeviceArray.ones(512, dtype: :int64), out = zeros(512), grid: 4, block: 128)
    assert_equal [32], out.to_a.uniq
  end

  def test_a_loop_that_waits_for_a_failed_thread_ends
    cpu_only "if this failed, the kernel would never end"
    kernel = SGC.kernel do |x|
      done = shared(:int32, 1)
      done[0] = 0 if thread_idx.x.zero?
      sync_threads
      until done[0] == 1
        sync_threads
        done[0] = 1 + x[9] if thread_idx.x.zero?
        sync_threads
      end
    end
    kernel.call(zeros(1), block: 2)
    Timeout.timeout(60) { assert_raises(IndexError) { wait } }
  end

  def test_other_faults_raise_what_ruby_raises
    { "x[0] = 1 / n" => [ZeroDivisionError, /divided by 0/], "x[0] = 1 % n" => [ZeroDivisionError, /divided by 0/],
      "x[0] = (0.0 / n).round" => [FloatDomainError, /NaN/], "x[0] = (1e30 + n).to_i" => [RangeError, /too large/],
      "x[0] = 300 + n" => [RangeError, /300 does not fit in `x`, which holds uint8/],
      "x[0] = 2**(n - 1)" => [RangeError, /negative power/], "1.step(9, n) { x[0] = 1 }" => [ArgumentError, /step/],
      "y = 1 if n > 0; x[0] = y" => [TypeError, /nil/], "raise \"bad \#{n - 1}\"" => [RuntimeError, /: bad -1, in/],
      "raise ArgumentError, 'no' if n == 0" => [ArgumentError, /: no, in/] }.each do |code, (type, message)|
      SGC.kernel("|x, n| #{code}").call(zeros(1, dtype: :uint8), 0, block: 1)
      assert_raises_with(type, message, /\(kernel\):1/) { wait }
    end
  end

  def test_a_fault_in_a_function_names_that_line
    line = __LINE__ + 1
    ratio = SGC.function { |a, b| a / b }
    SGC.kernel { |x| x[0] = ratio.(1, x[0]) }.call(x = zeros(1), block: 1)
    assert_raises_with(ZeroDivisionError, /:#{line}: /) { x.to_a }
  end

  def test_unchecked_kernels_have_no_checks_and_keep_negative_indices
    code = "|x, n| x[n] = 8 / n"
    assert_includes SGC.kernel(code).source(zeros(3), -1), "FAIL"
    unchecked = SGC.kernel(code, checked: false)
    refute_includes unchecked.source(zeros(3), -1), "FAIL"
    unchecked.call(x = zeros(3), -1, block: 1)
    assert_equal [0, 0, -8], x.to_a
  end

  def test_a_fault_is_raised_once_on_a_stream_and_for_each_replay_of_a_graph
    stream = CUStream.create
    kernel = SGC.kernel { |x| x[x[0]] = 1 }
    x = array([5], :int64)
    kernel.call(x, block: 1, stream:)
    assert_raises(IndexError) { stream.synchronize }
    graph = CUGraph.capture { kernel.call(x, block: 1) }
    wait
    2.times { assert_raises(IndexError) { graph.launch.then { wait } } }
    x[0] = 0
    graph.launch
    assert_equal [1], x.to_a
  end

  def test_a_fault_is_raised_in_the_thread_that_launched_it_or_in_any_once_that_has_ended
    kernel = SGC.kernel { |x| x[9] = 1 }
    x = zeros(1)
    launched, go = Array.new(2) { Queue.new }
    other = Thread.new do
      launched << kernel.call(x, block: 1)
      go.pop
      assert_raises(IndexError) { x.to_a }
      kernel.call(x, block: 1)
    end
    launched.pop
    assert_equal [0], x.to_a
    go << true
    other.join
    assert_raises(IndexError) { x.to_a }
  end
end
