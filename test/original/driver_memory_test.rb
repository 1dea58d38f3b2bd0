# frozen_string_literal: true

require "original/helper"

class OriginalDriverMemoryTest < DriverTest
  def test_allocating_and_freeing_in_both_spellings
    pointer = CUDevicePtr.new

    assert_equal 0, pointer.to_api
    assert_same pointer, pointer.mem_free
    assert_same pointer, pointer.mem_alloc(10)
    refute_equal 0, pointer.to_api
    assert_same pointer, pointer.mem_free
    assert_equal 0, pointer.to_api
    pointer = CUDevice.malloc(10)
    2.times { assert_nil pointer.free }
    assert_equal 0, pointer.to_api
  end

  def test_allocating_too_much
    assert_raises(CUOutOfMemoryError) { CUDevice.malloc(device.total_mem + 1) }
    assert_raises(CUOutOfMemoryError) { CUDevicePtr.new.mem_alloc(2**50) }
  end

  def test_offsets_are_signed_and_64_bit
    pointer = CUDevice.malloc(16)

    [4, -4, 2**33, -(2**33)].each { |bytes| assert_equal pointer.to_api + bytes, pointer.offset(bytes).to_api }
    assert_equal 1024, CUDevicePtr.new.offset(1024).to_api
    assert_instance_of CUDevicePtr, pointer.offset(0)
    assert_equal [2, 3], download(upload([1, 2, 3]).offset(400).offset(-396), 2)
  end

  def test_memory_is_not_collected
    address = upload([5, 6]).to_api
    GC.start

    assert_equal [5, 6], download(CUDevicePtr.new.offset(address), 2)
  end

  def test_pointer_attributes
    pointer = CUDevice.malloc(16)

    assert_equal context.to_api, pointer.attribute(:CONTEXT).to_api
    assert_equal %i[DEVICE DEVICE], [pointer.attribute(:MEMORY_TYPE), pointer.attribute(2)]
    assert_equal pointer.to_api + 4, pointer.offset(4).attribute(:DEVICE_POINTER).to_api
    assert_raises(CUInvalidValueError) { pointer.attribute(:HOST_POINTER) }
    assert_raises(TypeError) { pointer.attribute(:NOPE) }
    pointer.free
    CUPointerAttribute.symbols.each { |name| assert_raises(CUInvalidValueError) { pointer.attribute(name) } }
  end

  def test_copies_in_both_generations
    [SGC::CU, CUMemory].product([Int32Buffer.new(101), Int32Buffer.new(101, page_locked: true), Buffer.new(:int, 101)])
                       .each do |api, host|
      values = random_ints(101)
      first, second = Array.new(2) { CUDevice.malloc(404) }

      assert_nil api.memcpy_htod(first, Int32Buffer.from(values), 404)
      assert_nil api.memcpy_dtod(second, first.offset(4), 400)
      assert_nil api.memcpy_dtoh(host.offset(1), second, 400)
      assert_equal [0, *values.drop(1)], host.to_a
    end
  end

  def test_asynchronous_copies_on_any_stream_and_any_host_memory
    [SGC::CU, CUMemory].product([CUStream.create, 0], [true, false]).each do |api, stream, page_locked|
      values = random_ints(33)
      from, to = Array.new(2) { Int32Buffer.new(33, page_locked:) }
      values.each_with_index { |value, i| from[i] = value }
      first, second = Array.new(2) { CUDevice.malloc(132) }

      assert_nil api.memcpy_htod_async(first, from, 132, stream)
      assert_nil api.memcpy_dtod_async(second, first, 132, stream)
      assert_nil api.memcpy_dtoh_async(to, second, 132, stream)
      CUContext.synchronize

      assert_equal values, to.to_a
    end
  end

  def test_memcpy_works_out_the_direction
    values = random_ints(5)
    first, second = Array.new(2) { CUDevice.malloc(20) }
    third, fourth = Array.new(2) { Buffer.new(:int, 5) }

    assert_nil CUMemory.memcpy(first, Int32Buffer.from(values), 20)
    assert_nil CUMemory.memcpy_async(second, first, 20, 0)
    CUMemory.memcpy(third.offset(0), second, 20)
    CUMemory.memcpy(fourth, third, 20)

    assert_equal values, fourth.to_a
  end

  def test_a_copy_of_nothing_succeeds
    assert_nil memcpy_htod(CUDevicePtr.new, Int32Buffer.new(1), 0)
  end

  def test_copies_out_of_bounds
    pointer = CUDevice.malloc(16)

    [Int32Buffer.new(3), Buffer.new(:int, 3), Int32Buffer.new(4).offset(1)].each do |short|
      assert_raises(ArgumentError) { memcpy_htod(pointer, short, 16) }
      assert_raises(ArgumentError) { memcpy_dtoh_async(short, pointer, 16, 0) }
    end
    [pointer.offset(4), pointer.offset(-4), CUDevicePtr.new].each do |bad|
      assert_raises(CUInvalidValueError) { memcpy_htod(bad, Int32Buffer.new(4), 16) }
    end
    assert_raises(CUInvalidValueError, ArgumentError) { memcpy_dtoh(MemoryPointer.new, pointer, 4) }
  end

  def test_a_pending_copy_keeps_its_host_memory
    values = random_ints(1000)
    pointer = CUDevice.malloc(4000)
    stream = CUStream.create
    linger(stream) if gpu?
    memcpy_htod_async(pointer, Int32Buffer.from(values).offset(0), 4000, stream)
    GC.start
    Array.new(8) { Int32Buffer.new(1000) }
    stream.synchronize

    assert_equal values, download(pointer, 1000)
  end

  def test_page_locked_memory_outlives_its_context
    buffer = with_new_context { Int32Buffer.new(4, page_locked: true).tap { _1[3] = 7 } }
    buffer[0] = 1

    assert_equal [1, 0, 0, 7], buffer.to_a
  end

  def test_memory_info
    [CUMemory.mem_info, mem_get_info].each do |info|
      assert_equal %i[free total], info.keys
      assert_equal device.total_mem, info[:total]
      assert_includes 1..info[:total], info[:free]
    end
  end

  def test_offsets_past_4_gib
    gpu_only("allocates 5 GiB")
    pointer = CUDevicePtr.new.mem_alloc(5 << 30)
    memcpy_htod(pointer, Int32Buffer.from([1]), 4)
    memcpy_htod(pointer.offset(4 << 30), Int32Buffer.from([2]), 4)

    assert_equal [1, 2], download(pointer, 1) + download(pointer.offset(4 << 30), 1)
    pointer.mem_free
  end
end
