# frozen_string_literal: true

require_relative "array_helper"

# Pending work must not need more memory than running each operation at once would.
class ArrayMemoryTest < ArrayTest
  def setup = cpu_only("its memory can be made small, and is counted exactly")

  def test_a_running_total_needs_room_for_a_few_arrays
    assert_equal "100.0\n", with_memory("10M", <<~RUBY)
      total = DeviceArray.zeros(2**17)
      100.times { part = DeviceArray.ones(2**17); total += part; part.free }
      p total[0]
    RUBY
  end

  def test_pending_work_makes_room_for_memory_of_any_kind
    assert_equal "6.0\n", with_memory("8M", <<~RUBY)
      parts = Array.new(6) { DeviceArray.ones(2**17) }
      total = parts.reduce(:+)
      parts.each(&:free)
      CUDevice.malloc(5 << 20)
      p total[0]
    RUBY
  end

  def test_an_update_in_place_needs_no_second_array
    assert_equal "[3.0, 3.0]\n", with_memory("3M", <<~RUBY)
      z = DeviceArray.zeros(2**18)
      3.times { Thread.new { z.store(z + 1) }.join; z.evaluate }
      p z.minmax
    RUBY
  end

  def test_small_results_do_not_keep_their_inputs_when_memory_runs_short
    assert_equal "#{Array.new(30) { _1 * 512.0 }}\n", with_memory("6M", <<~RUBY)
      sums = Array.new(30) { |n| DeviceArray.full([256, 512], n.to_f).sum(axis: 1) }
      p sums.map { _1[0] }
    RUBY
  end

  def test_a_small_copy_does_not_keep_a_large_array_alive
    assert_operator Integer(with_memory("1G", <<~RUBY)), :<, 4_000_000
      u = DeviceArray.ones(50_000)
      probes = Array.new(60) { u.store(u * 0.5 + 1); u[0..3].dup }
      abort "wrong" unless probes.each_with_index.all? { |probe, n| probe.to_a == [2 - 0.5**(n + 1)] * 4 }
      GC.start
      puts CUMemory.mem_info.then { _1[:total] - _1[:free] }
    RUBY
  end

  def test_small_results_that_nobody_reads_let_go_of_their_inputs
    assert_operator Integer(with_memory("1G", <<~RUBY)), :<, 25 * 131_072
      sums = Array.new(100) { DeviceArray.ones(128, 128).sum(axis: 0) }
      GC.start
      puts CUMemory.mem_info.then { _1[:total] - _1[:free] }
    RUBY
  end

  def test_dead_temporaries_force_no_copy_of_a_large_array
    assert_operator Integer(with_memory("1G", <<~RUBY)), :<, 100_000
      a = DeviceArray.ones(256, 512)
      ids = DeviceArray[3, 7]
      GC.disable
      before = CUMemory.mem_info[:free]
      (1..5).each { |row| a[row, true] = a[row - 1, true] * 2 + 1 }
      a[ids, true] -= 1
      abort "wrong" unless a[3..7, 0].to_a == [14, 31, 63, 1, 0]
      puts before - CUMemory.mem_info[:free]
    RUBY
  end

  private

  def with_memory(size, program)
    in_process("require 'sgc/cu'; include SGC::CU\n#{program}", env: { "SGC_CPU_MEMORY" => size })
  end
end
