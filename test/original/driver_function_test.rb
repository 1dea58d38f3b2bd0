# frozen_string_literal: true

require "original/helper"

class OriginalDriverFunctionTest < DriverTest
  ONE_AND_A_HALF = [1.5].pack("f").unpack1("l")

  def test_vector_addition_at_an_awkward_size
    a, b = Array.new(2) { Array.new(1003) { rng.rand(-9999..9999) / 4.0 } }
    sum = CUDevice.malloc(4 * 1003)
    add = kernels.get_function("add")

    assert_same add, add.set_param(upload(a, Float32Buffer), upload(b, Float32Buffer), sum, 1003)
    assert_same add, add.set_block_shape(96)
    assert_same add, add.launch_grid(11)
    assert_equal a.zip(b).map(&:sum), download(sum, 1003, Float32Buffer)
  end

  def test_arguments_are_32_bit_numbers_and_aligned_pointers
    echo.set_param(-7, 1.5, 0xFFFF_FFFE, out, 9).launch
    assert_equal [-7, ONE_AND_A_HALF, -2, 9], download(out, 4)
    echo.param = [1, [1.5, [2]], out.offset(4), 3]
    echo.launch
    assert_equal [-7, 1, ONE_AND_A_HALF, 2, 3], download(out, 5)
    assert_same echo, echo.launch_kernel(1, 1, 1, 1, 1, 1, 0, 0, [4, 0.0, 5, out, 6])
    assert_equal [4, 0, 5, 6], download(out, 4)
  end

  def test_numbers_are_passed_by_their_bits_whatever_the_kernel_declares
    echo.set_param(1.5, 0, 0, out, 0).launch

    assert_equal [ONE_AND_A_HALF, 0], download(out, 2)
  end

  def test_unsupported_arguments_raise_and_leave_the_stored_ones
    echo.set_param(1, 0.0, 2, out, 3)
    ["text", nil, :symbol, 1r, Object.new].each do |bad|
      assert_raises(ArgumentError) { echo.set_param(1, bad) }
      assert_raises(TypeError) { echo.param = [1, bad] }
      assert_raises(TypeError) { echo.launch_kernel(1, 1, 1, 1, 1, 1, 0, 0, [bad]) }
    end
    [2**32, -(2**31) - 1].each { |bad| assert_raises(RangeError) { echo.set_param(bad) } }
    assert_raises(TypeError) { echo.launch_kernel(1, 1, 1, 1, 1, 1, 0, 0, out) }
    echo.launch

    assert_equal [1, 0, 2, 3], download(out, 4)
  end

  def test_the_block_is_written_piece_by_piece_in_any_order
    results = [echo.param_set_size(28), echo.param_seti(24, 9), echo.param_setv(16, out, 8), echo.param_setf(4, 1.5),
               echo.param_seti(0, -7), echo.param_seti(8, 8)]
    results.each { assert_same echo, _1 }
    echo.launch
    assert_equal [-7, ONE_AND_A_HALF, 8, 9], download(out, 4)
    echo.param_seti(8, 80).launch

    assert_equal [-7, ONE_AND_A_HALF, 80, 9], download(out, 4)
  end

  def test_param_setv_takes_the_bytes_of_a_host_buffer
    wide = kernels.function("echo_wide")
    long = Buffer.new(:long, 2).tap { _1[0] = (2**40) + 1 }
    wide.param_setv(0, long, 8).param_setv(8, Float64Buffer.from([0.1]), 8).param_setv(16, out, 8).param_set_size(24)
    long[0] = 0
    wide.launch

    assert_equal [(2**40) + 1, [0.1].pack("d").unpack1("q")], download(out, 2, Int64Buffer)
    assert_raises(ArgumentError) { wide.param_setv(0, long, 17) }
    assert_raises(ArgumentError) { wide.param_setv(0, out, 9) }
  end

  def test_writes_outside_any_parameter_block_are_refused
    [-4, 2**20, 2**62].each do |offset|
      assert_raises(CUInvalidValueError) { echo.param_seti(offset, 1) }
      assert_raises(CUInvalidValueError) { echo.param_set_size(offset) }
    end
  end

  def test_a_block_of_the_wrong_size_raises
    [[], [1, 0.0, 2, out], [1, 0.0, 2, out, 3, 4], [1, 0.0, 2, out, out]].each do |args|
      assert_raises_with(ArgumentError, /echo/) { echo.set_param(*args).launch }
      assert_raises(ArgumentError) { echo.launch_kernel(1, 1, 1, 1, 1, 1, 0, 0, args) }
    end
    assert_equal [0] * 8, download(out, 8)
  end

  def test_a_size_rounded_up_to_the_pointers_alignment_is_accepted
    echo.set_param(1, 0.0, 2, out, 3).param_set_size(32).launch

    assert_equal [1, 0, 2, 3], download(out, 4)
  end

  def test_an_integer_serves_for_a_narrow_last_parameter
    kernels.function("echo_char").set_param(out, -3).launch

    assert_equal [-3], download(out, 1)
  end

  def test_a_null_pointer_is_an_ordinary_argument
    add = kernels.function("add")
    null = CUDevicePtr.new

    assert_same add, add.set_param(null, null.offset(8), null, 0).launch
    assert_nil CUContext.synchronize
  end

  def test_the_address_is_stored_not_the_pointer_object
    first = out.offset(0)
    echo.set_param(1, 0.0, 2, out, 3)
    out.mem_alloc(32)
    echo.launch

    assert_equal [1, 0, 2, 3], download(first, 4)
  end

  def test_a_stored_pointer_that_was_freed_raises
    echo.set_param(1, 0.0, 2, out, 3)
    out.free
    assert_raises_with(CUInvalidValueError, /freed/) { echo.launch }
    other = upload([0] * 4)
    echo.param_setv(16, other, 8).launch

    assert_equal [1, 0, 2, 3], download(other, 4)
  end

  def test_a_pointer_from_a_destroyed_context_raises
    stale = with_new_context { CUDevice.malloc(16) }

    assert_raises(CUInvalidContextError, CUInvalidHandleError) { echo.set_param(1, 0.0, 2, stale, 3).launch }
  end

  def test_shape_and_shared_size_persist_between_launches
    assert_geometry([1, 1, 1], [1, 1, 1], 0, &:launch)
    geometry.set_block_shape(2, 3, 4)
    assert_same geometry, geometry.set_shared_size(128)
    assert_geometry([1, 1, 1], [2, 3, 4], 128, &:launch)
    assert_geometry([5, 1, 1], [2, 3, 4], 128) { _1.launch_grid(5) }
    geometry.block_shape = 7
    geometry.shared_size = 0
    assert_geometry([2, 3, 1], [7, 1, 1], 0) { _1.launch_grid(2, 3) }
    geometry.block_shape = 3, 2
    assert_geometry([1, 1, 1], [3, 2, 1], 0, &:launch)
  end

  def test_asynchronous_launches_take_a_stream_or_anything_else
    [CUStream.create, 0, nil].each do |stream|
      assert_geometry([3, 1, 1], [1, 1, 1], 0) { _1.launch_grid_async(3, stream) }
      assert_geometry([3, 2, 1], [1, 1, 1], 0) { _1.launch_grid_async(3, 2, stream) }
      assert_geometry([2, 3, 4], [4, 3, 2], 64) { _1.launch_kernel(2, 3, 4, 4, 3, 2, 64, stream, [out]) }
    end
  end

  def test_wrappers_of_one_function_share_its_stored_state
    kernels.function("echo").set_param(1, 0.0, 2, out, 3)
    GC.start
    kernels.get_function("echo").launch

    assert_equal [1, 0, 2, 3], download(out, 4)
  end

  def test_impossible_shapes_raise
    geometry.set_param(out)

    assert_raises(CUInvalidValueError) { geometry.launch_grid(0) }
    assert_raises(CUInvalidValueError) { geometry.launch_grid(1, 2**16) }
    assert_raises(CUInvalidValueError) { geometry.set_block_shape(2048).launch }
    assert_raises(CUInvalidValueError) { geometry.set_block_shape(1).set_shared_size(2**30).launch }
    assert_raises(ArgumentError) { geometry.block_shape = [1, 1, 1, 1] }
    assert_raises(TypeError) { geometry.set_block_shape("1") }
  end

  def test_attributes_and_cache_config
    CUFunctionAttribute.constants.each do |name|
      assert_equal echo.attribute(name), echo.get_attribute(CUFunctionAttribute.const_get(name))
    end
    assert_equal [1024, 0], [echo.attribute(:MAX_THREADS_PER_BLOCK), echo.attribute(:SHARED_SIZE_BYTES)]
    CUFunctionCache.symbols.each do |config|
      echo.cache_config = config

      assert_same echo, echo.set_cache_config(CUFunctionCache[config])
    end
    refute_predicate echo.to_api, :null?
  end

  private

  def out = @out ||= upload([0] * 8)
  def echo = @echo ||= kernels.function("echo")
  def geometry = @geometry ||= kernels.function("geometry")

  def assert_geometry(grid, block, shared)
    memcpy_htod(out, Int32Buffer.new(8), 32)
    assert_same geometry, yield(geometry.set_param(out))
    assert_equal [*grid, *block, shared, (grid + block).reduce(:*)], download(out, 8)
  end
end
