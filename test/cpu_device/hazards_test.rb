# frozen_string_literal: true

require_relative "helper"
require "sgc/minitest"

# What the CPU device finds beyond one kernel: races between streams, views and leaks.
class CpuHazardsTest < Minitest::Test
  include CpuDeviceHelper

  KERNELS = <<~CUDA
    __global__ void put(int* to, int step, int value) { to[threadIdx.x * step] = value; }
    __global__ void twice(const int* from, int* to) { to[threadIdx.x] = 2 * from[threadIdx.x]; }
    __global__ void grab(int** place) { *place = (int*)malloc(24); }
    __global__ void drop(int** place) { free(*place); }
  CUDA

  def self.compiled = @compiled ||= CUModule.compile(KERNELS)

  def setup
    cpu_only("a GPU has no checks")
    @one, @other = Array.new(2) { CUStream.create }
    @data, @out = Array.new(2) { CUDevice.malloc(256).tap { CUMemory.transfer(from: "\0" * 256, to: _1) } }
  end

  def call(name, *args, **options) = self.class.compiled.function(name).call(*args, block: 32, **options)
  def read(pointer) = Int32Buffer.new(64).tap { CUMemory.memcpy_dtoh(_1, pointer, 256) }.to_a

  def assert_hazard(*phrases)
    assert_raises_with(CULaunchFailedError, "race between streams", "wait for an event", *phrases) do
      yield
      CUContext.synchronize
    end
  end

  def test_two_kernels_with_nothing_between_them
    assert_hazard("the read by kernel twice", "kernel.cu:2", "the write by kernel put", "kernel.cu:1") do
      call("put", @data, 1, 7, stream: @one)
      call("twice", @data, @out, stream: @other)
    end
  end

  def test_a_copy_and_a_kernel_with_nothing_between_them
    buffer = Int32Buffer.new(64, page_locked: true)
    assert_hazard("the read by a copy", "the write by kernel put") do
      call("put", @data, 1, 7, stream: @one)
      CUMemory.memcpy_dtoh_async(buffer, @data, 256, @other)
    end
  end

  def test_a_download_does_not_wait_for_a_non_blocking_stream
    assert_hazard("a copy to the host") do
      call("put", @data, 1, 7, stream: CUStream.create(1))
      read(@data)
    end
  end

  def test_events_waits_and_the_default_stream_give_order
    [-> { @other.wait_event(CUEvent.create.record(@one)) }, -> { @one.synchronize }, -> { CUContext.synchronize },
     -> { CUEvent.create.record(@one).synchronize }, -> { read(@out) }].each.with_index(1) do |order, value|
      call("put", @data, 1, value, stream: @one)
      order.call
      call("twice", @data, @out, stream: @other)
      assert_equal [2 * value] * 32, read(@out).first(32)
    end
  end

  def test_streams_may_share_an_allocation_but_not_its_bytes
    call("put", @data, 2, 1, stream: @one)
    call("put", @data.offset(4), 2, 2, stream: @other)
    assert_equal [1, 2] * 32, read(@data)
  end

  def test_a_view_binds_a_kernel_unless_it_is_given_the_rest_too
    whole = DeviceArray.zeros(64, dtype: :int32)
    assert_raises_with(CULaunchFailedError, "outside the view", "view at offset 32") do
      call("put", whole[8...39], 1, 7).then { CUContext.synchronize }
    end
    call("put", whole[8...9].ptr, 1, 3)
    assert_equal [3] * 32, whole[8...40].to_a
  end

  def test_copies_carry_unwritten_bytes_along
    fresh, copy = Array.new(2) { CUDevice.malloc(128) }
    CUMemory.transfer(from: "\0" * 124, to: fresh)
    CUMemory.memcpy_dtod(copy, fresh, 128)
    assert_raises_with(CULaunchFailedError, "nothing has written", "offset 124", "thread (31, 0, 0)") do
      call("twice", copy, @out).then { CUContext.synchronize }
    end
  end

  def test_a_block_that_is_still_pointed_to_is_a_leak_only_at_the_end
    program = <<~RUBY
      require "rubycu"
      compiled = SGC::CU::CUModule.compile(#{KERNELS.dump})
      place = SGC::CU::CUDevice.malloc(8)
      at_exit { ARGV.each { compiled.function(_1).call(place, block: 1) } }
    RUBY
    outcomes = [%w[strict grab drop], %w[warn grab], %w[strict grab]].map do |checks, *kernels|
      _, err, status = run_ruby("-e", program, *kernels, env: { "SGC_CPU_CHECKS" => checks })
      [status.success?, err[/leak: 24 bytes from malloc in kernel grab\b.*kernel.cu:3/] ? :leak : err]
    end
    assert_equal [[true, ""], [true, :leak], [false, :leak]], outcomes
  end

  def test_destroying_a_context_reports_its_leaks
    context = CUContext.create(device)
    CUModule.compile(KERNELS).function("grab").call(CUDevice.malloc(8), block: 1)
    assert_raises_with(CULaunchFailedError, "leak: 24 bytes") { context.destroy }
    assert_equal [0] * 64, read(@data)
  end

  def test_assert_clean_run_is_strict_inside_its_block_alone
    out, err, = run_ruby("-e", <<~RUBY, env: { "SGC_CPU_CHECKS" => nil })
      require "minitest/autorun"
      require "sgc/minitest"
      class KernelTest < Minitest::Test
        include SGC::CU
        TWICE = CUModule.compile(#{KERNELS.dump}).function("twice")
        def twice(from) = DeviceArray.empty(32, dtype: :int32).tap { TWICE.call(from, _1, block: 32) }
        def test_clean = assert_equal([2] * 32, assert_clean_run { twice(DeviceArray.ones(32, dtype: :int32)) }.to_a)
        def test_dirty = assert_clean_run("of an empty array") { twice(DeviceArray.empty(32, dtype: :int32)) }
        def test_outside = assert_equal(32, twice(DeviceArray.empty(32, dtype: :int32)).to_a.size)
      end
    RUBY
    assert_match(/test_dirty.*\nof an empty array\nread of unwritten memory/, out)
    assert_match(/3 runs, \d+ assertions, 1 failures, 0 errors/, out)
    assert_equal 1, err.scan("warning: read of unwritten memory").size
  end
end
