# frozen_string_literal: true

require "original/helper"

class OriginalDriverDeviceTest < DriverTest
  def test_init_may_be_repeated
    assert_nil CUInit.init
    assert_nil CUInit.init(0)
    assert_raises(CUInvalidValueError) { CUInit.init(1) }
  end

  def test_driver_version
    assert_operator driver_version, :>=, 11_000
    assert_equal 0, driver_version % 10
    assert_equal driver_version, SGC::CU.driver_get_version
  end

  def test_count_and_get
    assert_equal CUDevice.count, CUDevice.get_count
    assert_equal [*0...CUDevice.count], Array.new(CUDevice.count) { CUDevice.get(_1).to_api }
    [-1, CUDevice.count].each { |index| assert_raises(CUInvalidDeviceError) { CUDevice.get(index) } }
  end

  def test_name_capability_and_memory
    assert_includes 1..255, device.name.size
    assert_equal device.name, device.get_name
    assert_equal({ major: device.attribute(75), minor: device.attribute(76) }, device.compute_capability)
    assert_operator device.total_mem, :>, 2**20
  end

  def test_every_attribute_in_every_spelling
    CUDeviceAttribute.constants.each do |name|
      value = device.attribute(name)

      assert_kind_of Integer, value
      assert_equal value, device.get_attribute(CUDeviceAttribute.const_get(name))
    end
    assert_equal 32, device.attribute(:WARP_SIZE)
  end

  def test_bad_attributes
    assert_raises(ArgumentError) { device.attribute(:NOPE) }
    assert_raises(CUInvalidValueError) { device.get_attribute(99_999) }
    assert_raises(CUInvalidValueError) { device.get_attribute(-1) }
  end

  def test_properties
    expected = {
      clock_rate: :CLOCK_RATE, max_threads_per_block: :MAX_THREADS_PER_BLOCK, mem_pitch: :MAX_PITCH,
      regs_per_block: :MAX_REGISTERS_PER_BLOCK, shared_mem_per_block: :MAX_SHARED_MEMORY_PER_BLOCK,
      simd_width: :WARP_SIZE, texture_align: :TEXTURE_ALIGNMENT, total_constant_memory: :TOTAL_CONSTANT_MEMORY
    }.transform_values { device.attribute(_1) }
    expected[:max_grid_size] = %w[X Y Z].map { device.attribute(:"MAX_GRID_DIM_#{_1}") }
    expected[:max_threads_dim] = %w[X Y Z].map { device.attribute(:"MAX_BLOCK_DIM_#{_1}") }

    assert_equal expected, device.properties
    assert_equal expected, device.get_properties
    assert_empty expected.values.flatten.grep_v(1..)
  end

  def test_a_device_is_not_its_own_peer
    assert_same false, CUDevice.can_access_peer?(device)
    assert_same false, CUDevice.can_access_peer?(device, device)
  end

  def test_an_empty_handle_raises_a_cuda_error
    uses = {
      CUDevice => %i[name total_mem], CUContext => %i[push_current api_version destroy attach detach],
      CUModule => %i[unload], CUFunction => %i[launch], CUStream => %i[query synchronize destroy],
      CUEvent => %i[query synchronize record destroy], CUTexRef => %i[get_flags get_address]
    }
    uses.each do |handle_class, names|
      names.each { |name| assert_raises(CUStandardError, "#{handle_class}##{name}") { handle_class.new.send(name) } }
    end
  end
end
