# frozen_string_literal: true

require_relative "helper"

# Blocks run on several threads, and nothing that a program can see depends on how many.
class CpuThreadsTest < Minitest::Test
  include CpuDeviceHelper

  BLOCKS = File.join(ROOT, "test", "fixtures", "cpu_device", "blocks.cu")

  EVERY_KERNEL = <<~RUBY.freeze
    require "digest"
    $stdout.sync = true
    $stderr = $stdout
    compiled = CUModule.compile_file(#{BLOCKS.dump})
    File.read(#{BLOCKS.dump}).scan(/^KERNEL.(\\w+)/).flatten.product([false, true]) do |name, managed|
      data = DeviceArray.zeros(40_001, dtype: :int32, managed:).store([*0..40_000])
      # An empty array might hold what a freed one left, which depends on the garbage collector.
      fresh = CUDevice.malloc(data.size * 4)
      CUMemory.transfer(from: "x" * 40, to: fresh)
      begin
        compiled.function(name).call(data, fresh, data.size, grid: 417, block: 96)
        CUContext.synchronize
      rescue CULaunchFailedError => e
        puts e.message
      end
      left = "x" * data.size * 4
      CUMemory.transfer(from: fresh, to: left)
      puts "\#{name} \#{Digest::MD5.hexdigest(data.to_binary + left.b)}"
    end
  RUBY

  [{ checks: "warn" }, { checks: "strict" }, { checks: "warn", race_check: 0 }].each do |settings|
    define_method("test_results_and_reports_are_the_same_with_#{settings.to_a.join("_")}") do
      cpu_only("it sets up CPU devices of its own")
      alone, *others = [1, 2, 7].map { on_cpu(EVERY_KERNEL, threads: _1, **settings) }
      others.each { assert_equal alone, _1 }
      assert_equal 26, alone.grep(/\A\w+ \h{32}\z/).size
      assert_match(/kernel late_fault, thread \(0, 0, 0\) of block \(333, 0, 0\)/, alone.join)
      assert_match(/kernel late_unwritten, thread \(0, 0, 0\) of block \(301, 0, 0\)/, alone.join)
    end
  end

  def test_threads_give_right_answers_before_and_after_fork_and_yield_to_timeout
    assert_equal %w[true true interrupted true], on_cpu(<<~RUBY, threads: 4)
      $stdout.sync = true
      MODULE = CUModule.compile(<<~CUDA)
        __global__ void squares(long long* out, int n, long long rounds) {
          long long i = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
          for (long long k = 0; k < (blockIdx.x < 99 ? 50 : rounds); k++) sum += i * i ^ k;
          if (i < n) out[i] = sum;
        }
      CUDA
      def squares(rounds)
        out = DeviceArray.empty(50_001, dtype: :int64)
        MODULE.function("squares").call(out, out.size, rounds, threads: out.size)
        out.to_a.each_with_index.all? { |sum, i| (i % 97).nonzero? || sum == (0...50).sum { i * i ^ _1 } }
      end
      p squares(50)
      Process.wait(fork { p squares(50) })
      begin
        Timeout.timeout(0.3) { squares(1 << 60) }
      rescue Timeout::Error
        puts "interrupted"
      end
      p squares(50)
    RUBY
  end
end
