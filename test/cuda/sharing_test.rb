# frozen_string_literal: true

require_relative "helper"

# Device memory that two processes share.
class SharingTest < Minitest::Test
  include CudaHelper

  OWNER = <<~RUBY
    require "rubycu"
    $stdout.sync = true
    arrays = Array.new(2) { SGC::CU::DeviceArray.from([[1, 2, 3], [4, 5, 6]], dtype: :int32).to_shared }
    puts arrays[0].ipc_handle, arrays[0][1, true].ipc_handle, arrays[1].ipc_handle
    p arrays[0].to_a if gets
    arrays[0].free
    p SGC::CU::CUContext.synchronize
    gets
  RUBY

  def test_another_process_reads_and_writes_until_the_owner_frees_it_or_dies
    gpu_only "the CPU device shares no memory"
    IO.popen([RbConfig.ruby, "-I", File.join(ROOT, "lib"), "-e", OWNER], "r+") do |owner|
      handles = Array.new(3) { owner.gets }
      whole, row, other = handles.map { DeviceArray.from_ipc_handle(_1) }
      assert_equal [[[1, 2, 3], [4, 5, 6]], [4, 5, 6]], [whole.to_a, row.to_a]
      kept = (row.store(row * 10) + 0).evaluate
      CUContext.synchronize
      owner.puts
      assert_equal "[[1, 2, 3], [40, 50, 60]]\n", owner.gets
      owner.gets
      assert_gone { whole.to_a }
      assert_equal 21, other.sum
      Process.kill(:KILL, owner.pid)
      Process.wait(owner.pid)
      assert_gone { other.sum }
      assert_gone { other.fill(0) }
      assert_gone { DeviceArray.from_ipc_handle(handles.last) }
      assert_equal [40, 50, 60], kept.to_a
    end
  end

  def test_the_owner_can_open_its_own_handle
    gpu_only "the CPU device shares no memory"
    shared = floats(5).to_shared
    DeviceArray.from_ipc_handle(shared.ipc_handle).fill(3)
    assert_equal [3] * 5, shared.to_a
  end

  def test_the_cpu_device_refuses_by_name
    cpu_only "a GPU shares memory"
    assert_raises_with(CUStandardError, "CUDA IPC", "Marshal") { floats(3).to_shared }
  end

  def test_wrong_handles_and_arrays
    assert_raises_with(ArgumentError, "to_shared") { floats(3).ipc_handle }
    assert_raises_with(ArgumentError, "ipc_handle") { DeviceArray.from_ipc_handle("sgc-array:../x:int32:0:3") }
    assert_gone { DeviceArray.from_ipc_handle("sgc-array:#{"a" * 24}:int32:0:3") }
  end

  private

  def assert_gone(&) = assert_raises_with(CUInvalidHandleError, "has freed it or ended", &)
end
