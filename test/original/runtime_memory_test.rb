# frozen_string_literal: true

require "original/helper"

class OriginalRuntimeMemoryTest < RuntimeTest
  def test_malloc_gives_a_plain_memory_pointer_that_can_free_itself
    pointer = CudaDeviceMemory.malloc(16)

    assert_instance_of SGC::Memory::MemoryPointer, pointer
    refute_predicate pointer.ptr, :null?
    refute_respond_to pointer.offset(4), :free
    2.times { assert_nil pointer.free }
    assert_predicate pointer.ptr, :null?
  end

  def test_free_nulls_the_pointer
    pointer = CudaDeviceMemory.malloc(16)
    stale = pointer.offset(0)
    2.times { assert_nil CudaDeviceMemory.free(pointer) }

    assert_predicate pointer.ptr, :null?
    assert_raises(CudaStandardError) { download(stale, 1) }
  end

  def test_free_goes_by_address
    pointer = upload([1])
    CudaDeviceMemory.free(MemoryPointer.new(pointer.ptr.address))

    assert_raises(CudaStandardError) { download(pointer, 1) }
  end

  def test_freeing_what_was_not_allocated
    [upload([1, 2]).offset(4), Buffer.new(:int, 1)].each do |bad|
      assert_raises(CudaInvalidValueError, CudaInvalidDevicePointerError) { CudaDeviceMemory.free(bad) }
    end
  end

  def test_allocating_nothing_and_too_much
    assert_nil CudaDeviceMemory.malloc(0).free
    assert_fails(CudaMemoryAllocationError, 2) { CudaDeviceMemory.malloc(CudaDevice.properties.total_global_mem + 1) }
  end

  def test_memory_is_not_collected
    address = upload([5, 6]).ptr.address
    GC.start

    assert_equal [5, 6], download(MemoryPointer.new(address), 2)
  end

  def test_named_copies
    assert_round_trip { |kind, *args| CudaMemory.send(:"memcpy_#{%w[htoh htod dtoh dtod][kind]}", *args) }
  end

  def test_copies_by_kind
    old = %i[cudaMemcpyHostToHost cudaMemcpyHostToDevice cudaMemcpyDeviceToHost cudaMemcpyDeviceToDevice]
    [[0, 1, 2, 3], CudaMemcpyKind.symbols, old, [:DEFAULT] * 4].each do |kinds|
      assert_round_trip { |kind, *args| CudaMemory.memcpy(*args, kinds[kind]) }
    end
  end

  def test_the_drivers_copies_take_runtime_pointers
    [SGC::CU, SGC::CU::CUMemory].each do |api|
      assert_round_trip { |kind, *args| kind.zero? ? CudaMemory.memcpy_htoh(*args) : api.send(copy(kind), *args) }
    end
  end

  def test_anything_with_a_ptr_is_a_pointer
    wrapper = Struct.new(:ptr)

    assert_round_trip { |kind, to, from, n| CudaMemory.memcpy(wrapper.new(to.ptr), wrapper.new(from.ptr), n, kind) }
  end

  def test_bad_copies
    pointer = upload([1, 2])

    assert_raises(ArgumentError) { CudaMemory.memcpy_dtoh(Buffer.new(:int, 1), pointer, 8) }
    assert_raises(ArgumentError) { CudaMemory.memcpy(pointer, pointer, 4, :NOPE) }
    assert_raises(TypeError) { CudaMemory.memcpy_htod(pointer, nil, 4) }
    assert_fails(CudaInvalidValueError, 11) { CudaMemory.memcpy_htod(pointer, Buffer.new(:int, 3), 12) }
    assert_fails(CudaInvalidMemcpyDirectionError, 21) { CudaMemory.memcpy(pointer, pointer, 4, 9) }
  end

  def test_a_bare_copy_fails_in_the_api_that_its_pointer_came_from
    pointer = upload([1])
    driver_pointer = SGC::CU::CUDevice.malloc(4)
    host = Buffer.new(:int, 2)

    [SGC::CU, SGC::CU::CUMemory, CudaMemory].each do |last_included|
      program = Object.new.extend(last_included)

      assert_fails(CudaInvalidValueError, 11) { program.send(:memcpy_htod, pointer, host, 8) }
      assert_fails(CudaInvalidValueError, 11) { program.send(:memcpy_dtoh, host, pointer, 8) }
      assert_raises(SGC::CU::CUInvalidValueError) { program.send(:memcpy_htod, driver_pointer, host, 8) }
      assert_equal 0, get_last_error
    end
  end

  def test_the_runtime_works_in_a_driver_context_that_is_current
    context = DriverTest.context.push_current
    pointer = SGC::CU::CUDevicePtr.new.offset(upload([3]).ptr.address)

    assert_equal context.to_api, pointer.attribute(:CONTEXT).to_api
    assert_equal [3], download(pointer, 1)
  end

  private

  def copy(kind) = :"memcpy_#{%w[htoh htod dtoh dtod][kind]}"

  def assert_round_trip
    values = Array.new(67) { rng.rand(2**31) }
    first, second = Array.new(2) { CudaDeviceMemory.malloc(268) }
    third, fourth = Array.new(2) { Buffer.new(:int, 67) }

    assert_nil yield(1, first, buffer_of(values), 268)
    assert_nil yield(3, second, first.offset(4), 264)
    assert_nil yield(2, third, second, 264)
    assert_nil yield(0, fourth.offset(1), third, 264)
    assert_equal [0, *values.drop(1)], contents(fourth)
  end
end
