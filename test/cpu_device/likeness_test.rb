# frozen_string_literal: true

require_relative "helper"

# A GPU passes these too, which is what shows that the CPU device answers as NVIDIA's driver does.
class DriverLikenessTest < Minitest::Test
  include CpuDeviceHelper

  OPT_IN_SHARED = 97

  def test_every_attribute_of_cuda_12_has_a_value
    assert_equal [Integer], (1..119).map { device.attribute(_1).class }.uniq
    [0, 9999].each { |number| assert_equal(1, status_of { device.attribute(number) }) }
  end

  def test_the_limits_that_all_gpus_share
    expected = { max_threads_per_block: 1024, max_threads_dim: [1024, 1024, 64], shared_mem_per_block: 49_152,
                 max_grid_size: [(2**31) - 1, 65_535, 65_535], simd_width: 32, total_constant_memory: 65_536,
                 regs_per_block: 65_536, texture_align: 512, mem_pitch: (2**31) - 1 }

    assert_equal expected, device.properties.slice(*expected.keys)
  end

  def test_flags_that_make_no_sense_are_invalid_values
    assert_equal(1, status_of { CUContext.create(5, device) })
    assert_equal(1, status_of { CUContext.create(1 << 20, device) })
    assert_equal(1, status_of { CUStream.create(2) })
    assert_equal(1, status_of { CUEvent.create(4) })
    assert_equal(1, status_of { CUEvent.create(8) })
  end

  def test_settings_belong_to_their_context
    before = CUContext.limit(:STACK_SIZE)
    CUContext.create(device) do
      CUContext.limit = :STACK_SIZE, 2001
      CUContext.cache_config = :PREFER_L1

      assert_equal [2016, :PREFER_L1], [CUContext.limit(:STACK_SIZE), CUContext.cache_config]
      assert_equal(1, status_of { CUContext.limit = :STACK_SIZE, 1 << 30 })
      assert_equal(1, status_of { CUContext.cache_config = 4 })
      assert_equal(1, status_of { CUContext.limit(99) })
    end

    assert_equal [before, :PREFER_NONE], [CUContext.limit(:STACK_SIZE), CUContext.cache_config]
  end

  def test_the_heap_limit_is_rounded_up
    CUContext.create(device) do
      { 12_345 => 4 << 20, (16 << 20) + 5 => 16_842_752 }.each do |asked, given|
        CUContext.limit = :MALLOC_HEAP_SIZE, asked

        assert_equal given, CUContext.limit(:MALLOC_HEAP_SIZE)
      end
    end
  end

  def test_the_heap_limit_bounds_a_kernels_malloc
    outcomes = [8, 64].map do |megabytes|
      CUContext.create(device) do
        CUContext.limit = :MALLOC_HEAP_SIZE, megabytes << 20
        CUModule.compile_file(SOURCE).function("try_malloc").call(succeeded = cell, 20 << 20, grid: 1, block: 1)
        CUContext.synchronize
        succeeded[0]
      end
    end

    assert_equal [0, 1], outcomes
  end

  def test_launch_bounds_limit_blocks_and_occupancy
    bounded = kernel("bounded")

    assert_equal 64, bounded.attribute(:MAX_THREADS_PER_BLOCK)
    assert_raises(CUInvalidValueError, ArgumentError) { bounded.call(grid: 1, block: 65) }
    assert_equal device.attribute(106), bounded.occupancy(block: 32)
  end

  def test_shared_memory_up_to_the_opt_in_limit_and_no_more
    words = device.attribute(OPT_IN_SHARED) / 4
    launch("last_shared_word", out = cell, words, shared: words * 4)
    CUContext.synchronize

    assert_equal words, out[0]
    assert_equal 1, kernel("last_shared_word").occupancy(block: 32, shared: words * 4)
    assert_raises(CUInvalidValueError, ArgumentError) { launch("last_shared_word", out, 1, shared: (words + 1) * 4) }
  end

  def test_ptx_of_the_future_does_not_load
    assert_equal(222, status_of { CUModule.new.load_data(".version 99.0\n.target sm_70\n.address_size 64\n") })
  end

  def test_a_cooperative_launch_must_be_resident
    most = kernel("bounded").resident_blocks(block: 64)
    launch("bounded", grid: most, block: 64, cooperative: true)

    assert_equal(720, status_of { launch("bounded", grid: most + 1, block: 64, cooperative: true) })
  end

  def test_only_recorded_timed_events_have_an_elapsed_time
    recorded = CUEvent.create.record.synchronize

    assert_predicate CUEvent.create, :query
    assert_in_delta 0, CUEvent.elapsed_time(recorded, recorded)
    assert_equal(400, status_of { CUEvent.elapsed_time(recorded, CUEvent.create) })
    assert_equal(400, status_of { CUEvent.elapsed_time(recorded, CUEvent.create(:DISABLE_TIMING).record.synchronize) })
  end

  def test_the_default_stream_takes_its_turn_among_blocking_streams
    order = cell
    launch("append", order, 1, 2 * LONG, stream: CUStream.create)
    launch("append", order, 2, LONG)
    launch("append", order, 3, 0, stream: last = CUStream.create)
    last.synchronize

    assert_equal 123, order[0]
  end

  def test_a_kernel_follows_the_host_address_of_shared_memory
    [{ page_locked: true }, { managed: true }].each do |kind|
      target = Int32Buffer.new(1, **kind)
      launch("follow", Int64Buffer.from([target.address], **kind), 42)
      CUContext.synchronize

      assert_equal 42, target[0]
    end
  end
end
