# frozen_string_literal: true

require_relative "helper"

# The CPU device reports the bugs that a GPU hides, and carries on.
class PtxFaultsTest < Minitest::Test
  include PtxHelper

  # For each kernel of faults.cu: the thread, the block, and what else the message must say.
  FAULTS = {
    write_past_end: [36, 1, "out-of-bounds write of 4 bytes, 0 bytes past the end of the 400-byte"],
    read_before_start: [0, 0, "out-of-bounds read of 4 bytes, 4 bytes before the 400-byte"],
    atomic_past_global: [7, 0, "out-of-bounds atomic update", "28-byte variable counts"],
    read_past_constant: [5, 0, "0 bytes past the end of the 20-byte variable weights"],
    write_past_shared: [63, 0, "0 bytes past the end of the 252-byte shared variable first"],
    write_past_dynamic: [63, 0, "252 bytes of dynamic shared memory"],
    read_past_local: [8, 0, "0 bytes past the end of the function's 32 bytes of local variables"],
    misaligned: [0, 0, "misaligned write of 4 bytes, at offset 102 of the 400-byte"],
    null_pointer: [0, 0, "null pointer"],
    use_after_free: [0, 0, "use after free: read of 4 bytes, at offset 4 of the 100-byte block from malloc"],
    double_free: [0, 0, "which has been freed"],
    missing_barrier: [32, 0, "race", "this read", "shared variable tile", "write by thread (0, 0, 0)",
                      "__syncthreads()"],
    missing_second_barrier: [32, 0, "race", "shared variable tile", "write by thread (31, 0, 0)"],
    two_writers: [1, 0, "race", "this write", "shared variable winner", "write by thread (0, 0, 0)"],
    split_barrier: [0, 0, "can never complete", "at barrier 1", "thread (32, 0, 0) waits at barrier 0"],
    shuffle_without_partners: [0, 0, "can never complete", "other lanes of its warp", "thread (16, 0, 0)"],
    runaway_recursion: [0, 0, "stack overflow", "descend"],
    failed_assert: [5, 1, "threadIdx.x + blockIdx.x * n != 105"],
    wild_call: [0, 0, "not a function"],
    trapped: [0, 0, "trap"]
  }.freeze

  def setup = cpu_only("a GPU misses these bugs, or loses its context")

  FAULTS.each do |name, (thread, block, *phrases)|
    %i[optimised debug].each do |build|
      define_method("test_#{name}_#{build}") do
        line = File.readlines(fixture("ptx", "faults.cu")).index { |text| text.end_with?("// #{name}\n") } + 1
        place = "kernel #{name}, thread (#{thread}, 0, 0) of block (#{block}, 0, 0)"
        assert_raises_with(CULaunchFailedError, place, /faults\.cu:#{line}\b/, *phrases) { launch(name, build) }
        assert_equal [100] * 64, launch(:healthy, build).first(64)
      end
    end
  end

  def test_a_freed_allocation_is_named
    victim = zeros(25)
    holder = DeviceArray.from([victim.ptr.address], dtype: :uint64)
    victim.free
    write_through = CUModule.compile('extern "C" __global__ void k(int** p) { (*p)[3] = 1; }').function("k")
    assert_raises_with(CULaunchFailedError, "use after free", "offset 12 of the 100-byte") do
      write_through.call(holder, threads: 1)
      holder.to_a
    end
  end

  def test_ptx_without_line_information_gives_its_own_line
    assert_raises_with(CULaunchFailedError, "PTX line 7", "16-byte shared variable s") do
      run_ptx("ld.shared.u32 r, [s+16];", before: ".shared .u32 s[4];")
    end
  end

  def test_the_unused_elements_of_a_vector_load_are_not_checked
    body = "st.shared.u32 [s+8], 7; ld.shared.v4.u32 {x, y, r, z}, [s];"
    assert_equal [7], run_ptx(".reg .b32 x, y, z; #{body}", before: ".shared .align 16 .u32 s[3];")
  end

  def test_threads_may_read_a_value_that_they_all_wrote
    assert_equal [5] * 70,
                 run_ptx("st.shared.u32 [s], 5; ld.shared.u32 r, [s];", before: ".shared .u32 s;", threads: 70)
  end

  def test_race_checking_can_be_turned_off
    program = <<~RUBY
      require "rubycu"
      data = SGC::CU::DeviceArray.zeros(1, dtype: :int32)
      SGC::CU::CUModule.compile_file(#{fixture("ptx", "faults.cu").dump})
                       .function("two_writers").call(data, 1, grid: 1, block: 64)
      print data.to_a.first
    RUBY
    assert_equal "63", in_process(program, env: { "SGC_CPU_RACE_CHECK" => "0" })
  end

  def test_an_endless_kernel_yields_to_timeout
    kernel("faults.cu", "endless")
    assert_raises(Timeout::Error) { Timeout.timeout(0.2) { launch(:endless, :optimised) } }
    assert_equal 100, launch(:healthy, :optimised).first
  end

  private

  def launch(name, build)
    data = zeros(100)
    kernel("faults.cu", name.to_s, build).call(data, 100, grid: 2, block: 64, shared: 252)
    data.to_a
  end
end
