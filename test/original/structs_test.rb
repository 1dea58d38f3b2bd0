# frozen_string_literal: true

require "original/helper"

class OriginalStructsTest < Minitest::Test
  include SGC::CU
  include SGC::Cuda

  STRUCTS = [CUDevProp, CudaArrayDescriptor, CudaArray3DDescriptor, CudaMemcpy2D, CudaMemcpy3D, CudaMemcpy3DPeer,
             CudaDeviceProp, CudaFunctionAttributes, CudaChannelFormatDesc, CudaPitchedPtr, CudaPos, CudaExtent,
             CudaMemcpy3DParms, TextureReference, SurfaceReference].freeze

  def test_a_new_struct_is_all_zero_bytes
    STRUCTS.each do |struct|
      assert_equal [0], bytes_of(struct.new, 20).bytes.uniq
      assert_raises(ArgumentError) { struct.new(1) }
    end
  end

  def test_each_integer_field_holds_its_own_value
    STRUCTS.map(&:new).each do |struct|
      numbers = struct.members.select { struct[_1].is_a?(Integer) }.to_h { [_1, rng.rand(1000..(2**30))] }
      numbers.each { |name, number| struct.public_send(:"#{name}=", number) }

      assert_equal numbers.values, numbers.keys.map { struct.public_send(_1) }
      assert_equal struct.members.map { struct[_1] }, struct.values
    end
  end

  def test_both_spellings_reach_one_value
    prop = CudaDeviceProp.new
    { totalGlobalMem: :total_global_mem, ECCEnabled: :ecc_enabled, pciBusID: :pci_bus_id, maxTexture1D: :max_texture1d,
      memory_bus_width: :global_memory_bus_width }.each_with_index do |(old, new), i|
      prop[old] = i + 1

      assert_equal [i + 1] * 3, [prop[new], prop.public_send(old), prop.public_send(new)]
      refute_includes prop.members, old
    end
    assert_same prop.max_texture2d_layered, prop.maxTexture2DArray
    assert_same CudaFunctionAttributes, CudaFuncAttributes
  end

  def test_unknown_fields_and_unfit_values_are_refused
    prop = CudaDeviceProp.new

    assert_raises_with(ArgumentError, /nope/) { prop[:nope] }
    assert_raises(ArgumentError) { prop[:nope] = 1 }
    assert_raises(TypeError) { prop.major = "9" }
    assert_raises(RangeError) { prop.major = 2**31 }
    assert_raises(RangeError) { prop.mem_pitch = -1 }
    assert_raises(RangeError) { prop.major = Float::NAN }
    assert_raises(ArgumentError) { prop.max_grid_size = [1, 2] }
    assert_raises(ArgumentError) { prop.name = "x" * 256 }
    assert_equal CudaDeviceProp.new, prop
  end

  def test_arrays_and_nested_structs_are_live
    parms = CudaMemcpy3DParms.new
    position = parms.srcPos
    parms.src_pos.y = 5
    prop = CudaDeviceProp.new
    prop.max_grid_size[1] = 9

    assert_equal [0, 5, 0], position.values
    assert_equal [0, 9, 0], prop.maxGridSize.to_a
    parms.src_pos = CudaPos.new.tap { _1.z = 2 }

    assert_equal [0, 0, 2], position.values
  end

  def test_enum_fields_read_as_symbols
    texture = TextureReference.new
    texture.filterMode = :cudaFilterModeLinear
    texture.address_mode = [1, :MIRROR, :cudaAddressModeBorder]
    texture.channel_desc.f = 2

    assert_equal [:LINEAR, %i[CLAMP MIRROR BORDER], :FLOAT],
                 [texture.filter_mode, texture.address_mode, texture.channel_desc.f]
    assert_equal :HOST_TO_HOST, CudaMemcpy3DParms.new.kind
    assert_raises(ArgumentError) { texture.filter_mode = :NOPE }
  end

  def test_pointer_fields_take_what_a_memory_pointer_takes
    pitched = CudaPitchedPtr.new
    buffer = Buffer.new(:int, 1)

    assert_predicate pitched.ptr, :null?
    [buffer, buffer.ptr, buffer.ptr.address].each do |value|
      pitched.ptr = value

      assert_equal buffer.ptr, pitched.ptr
    end
  end

  def test_inspect
    assert_equal "<SGC::Cuda::CudaPos x=0 y=4 z=0>", CudaPos.new.tap { _1.y = 4 }.inspect
  end

  def test_a_copy_shares_nothing
    texture = TextureReference.new
    copy = texture.dup
    copy.channel_desc.x = 8
    copy.address_mode[0] = :CLAMP

    assert_equal TextureReference.new, texture
  end

  def test_to_ptr_gives_the_bytes_as_c_lays_them_out
    descriptor = CudaMemcpy2D.new
    descriptor.srcY = 2**40
    descriptor.srcMemoryType = :DEVICE
    descriptor.srcHost = 0x1234

    assert_equal [0, 2**40, 2, 0x1234], bytes_of(descriptor, 32).unpack("QQlx4Q")
    assert_equal descriptor.to_ptr, descriptor.to_api.to_ptr
    assert_equal 2**40, descriptor.to_api[:srcY]
  end

  def test_dim3
    dim = Dim3.new(4)
    assert_equal [4, 1, 1], [dim.x, dim.y, dim.z]
    dim.y = 5
    dim[2] = 6

    assert_equal [4, 5, 6], [dim[0], dim[1], dim.z]
    assert_equal [4, 5, 6], bytes_of(dim, 12).unpack("L3")
    [3, -1].each do |index|
      assert_raises(IndexError) { dim[index] }
      assert_raises(IndexError) { dim[index] = 1 }
    end
  end

  private

  def bytes_of(struct, count)
    copy = MemoryBuffer.new(count)
    CudaMemory.memcpy_htoh(copy, MemoryPointer.new(struct.to_ptr), count)
    copy.to_binary
  end
end
