# frozen_string_literal: true

require_relative "array_helper"

class ArrayCreationTest < ArrayTest
  def test_every_dtype_makes_the_round_trip
    (DeviceArray::DTYPES - [:bool]).each do |dtype|
      a = array([[1, 2, 3], [4, 5, 127]], dtype)
      assert_equal [[1, 2, 3], [4, 5, 127]], a.to_a
      assert_equal [dtype, [2, 3], 6, 2, 6 * dtype[/\d+/].to_i / 8], [a.dtype, a.shape, a.size, a.ndim, a.bytesize]
      assert_equal a.to_a, DeviceArray.from_binary(a.to_binary, [2, 3], dtype:).to_a
    end
  end

  def test_dtype_is_inferred_from_the_data
    {
      [1, 2] => :int32, [2**31] => :int64, [-(2**31)] => :int32, [2**63] => :uint64, [1, 2.0] => :float64,
      [true, false] => :bool, [] => :float64, [1r] => :float64, (1..3) => :int32, 2.5 => :float64
    }.each { |data, dtype| assert_equal dtype, array(data).dtype, data.inspect }
  end

  def test_shapes_without_elements_or_axes
    assert_equal [[], []], array([[], []]).to_a
    assert_equal [[], [[[], []]]], [DeviceArray.zeros(0, 3).to_a, DeviceArray.zeros(1, 2, 0).to_a]
    scalar = array(7)
    assert_equal [[], 7, [7]], [scalar.shape, scalar.item, scalar.to_a]
    assert_equal "", DeviceArray.empty(0).to_binary
  end

  def test_ragged_data_is_refused_with_its_place
    assert_raises_with(ArgumentError, /\[1\] has 1 elements.*\[0\] has 2/) { array([[1, 2], [3]]) }
    assert_raises_with(ArgumentError, /\[1, 0\] has 1 elements.*single value/) { array([[1, 2], [[3], 4]]) }
    assert_raises_with(ArgumentError, /16 dimensions/) { array([].tap { |endless| endless << endless }) }
  end

  def test_bad_elements_shapes_and_dtypes
    assert_raises_with(RangeError, /300/, /uint8/) { array([1, 300], :uint8) }
    assert_raises(TypeError) { array([1, nil]) }
    assert_raises(TypeError) { array({}) }
    assert_raises(ArgumentError) { array(1..) }
    assert_raises_with(ArgumentError, /float128/) { DeviceArray.zeros(1, dtype: :float128) }
    assert_raises_with(ArgumentError, /-1/) { DeviceArray.zeros(2, -1) }
    assert_raises(TypeError) { DeviceArray.zeros(2.5) }
    assert_raises(RangeError) { DeviceArray.empty(2**40, 2**40) }
    assert_raises(CUOutOfMemoryError) { DeviceArray.empty(2**50) }
    assert_raises(CUOutOfMemoryError) { DeviceArray.seq(2**50) }
    assert_raises_with(ArgumentError, /\[3\]/, /\[2, 2\]/) { DeviceArray.from([1, 2, 3], shape: [2, 2]) }
  end

  def test_packed_strings
    assert_equal [[1], [-2]], DeviceArray.from([1, -2].pack("s<*"), dtype: :int16, shape: [2, 1]).to_a
    assert_equal 2, DeviceArray.from_binary("\0\2\1", dtype: :bool).count_true
    assert_raises_with(ArgumentError, /dtype:/) { DeviceArray.from("abcd") }
    assert_raises_with(ArgumentError, /5 bytes/) { DeviceArray.from("abcde", dtype: :int32) }
    assert_raises_with(ArgumentError, /8 bytes, not 4/) { DeviceArray.from_binary("abcd", 2, dtype: :int32) }
  end

  def test_host_buffers_keep_their_dtype
    buffer = Int32Buffer.from([1, 2, 3])
    assert_equal [:int32, [1, 2, 3]], [array(buffer).dtype, array(buffer).to_a]
    assert_same_values [1.0, 2.0, 3.0], array(buffer, :float32)
  end

  def test_numo_goes_in_and_out_through_binary_strings
    assert_equal "[:float32, [2, 1], [[1.5], [2.5]], true]\n", in_process(<<~RUBY)
      require "sgc/cu"
      module Numo
        SFloat = Struct.new(:to_binary, :shape) { def self.from_binary(...) = new(...) }
      end
      numo = Numo::SFloat.new([1.5, 2.5].pack("e*"), [2, 1])
      a = SGC::CU::DeviceArray.from(numo)
      p [a.dtype, a.shape, a.to_a, a.to_numo == numo]
    RUBY
  end

  def test_constant_arrays
    assert_same_values [[0.0, 0.0]], DeviceArray.zeros([1, 2])
    assert_same_values [1.0, 1.0, 1.0], DeviceArray.ones(3)
    assert_same_values [[-7], [-7]], DeviceArray.full([2, 1], -7)
    assert_same_values [0.5] * 3, DeviceArray.full(3, 0.5, dtype: :float16)
    assert_equal [[true], [0, 0], [1, 1]],
                 [DeviceArray.full(1, true), counting(2).new_zeros, counting(2).new_ones].map(&:to_a)
    assert_raises(RangeError) { DeviceArray.full(1, -1, dtype: :uint8) }
  end

  def test_sequences
    assert_same_values [[0.0, 1.0], [2.0, 3.0]], DeviceArray.seq(2, 2)
    assert_equal [(2**60) + 1, (2**60) - 2], DeviceArray.seq(2, start: (2**60) + 1, step: -3, dtype: :int64).to_a
    assert_same_values [1.0, 1.5, 2.0], DeviceArray.new(3).seq(1, 0.5)
    assert_same_values [0.0, 0.25, 0.5, 0.75, 1.0], DeviceArray.linspace(0, 1, 5)
    assert_same_values 0.3, DeviceArray.linspace(0.1, 0.3, 50)[-1]
    assert_same_values [[3.0], []], [DeviceArray.linspace(3, 4, 1).to_a, DeviceArray.linspace(3, 4, 0).to_a]
    assert_equal [[0, 1, 0], [0, 0, 1]], DeviceArray.eye(2, 3, offset: 1, dtype: :int32).to_a
    assert_equal [[[1, 0], [0, 1]]] * 2, counting(2, 2, 2).eye.to_a
  end

  def test_storage_needs_no_compiler
    assert_equal "[[0, 9], [3, 4]]\n[[1, 2], [3, 4]]\n0.1\n",
                 in_process(<<~RUBY, env: { "SGC_NVRTC" => "/nonexistent" })
                   require "sgc/cu"
                   a = SGC::CU::DeviceArray.from([[1, 2], [3, 4]])
                   copy = a.dup
                   a[0, true] = 0
                   a[0, 1] = 9
                   p a.to_a, copy.to_a, SGC::CU::DeviceArray.zeros(2).tap { |b| b[1] = 0.1 }[1]
                 RUBY
  end

  def test_to_s_is_short
    assert_equal "#<SGC::CU::DeviceArray int32 [3, 2] strided>", counting(2, 3).transpose.to_s
    assert_equal "#<SGC::CU::DeviceArray int32 [2] freed>", counting(2).tap(&:free).inspect
  end

  def test_managed_arrays
    a = DeviceArray.from([1, 2], managed: true)
    assert_equal [true, true, false], [a, DeviceArray.seq(2, managed: true), a + 1].map(&:managed?)
    assert_equal [1, 2], a.prefetch.prefetch(:host).prefetch(CUDevice.get(0)).to_a
    assert_raises_with(CUInvalidValueError, /managed: true/) { counting(2).prefetch }
    assert_raises(TypeError) { a.prefetch(:moon) }
  end

  def test_copies_and_frozen_arrays
    a = counting(3).freeze
    assert_raises(FrozenError) { a[0] = 1 }
    assert_raises(FrozenError) { a[0..1].fill(1) }
    assert_raises(TypeError) { DeviceArray.allocate }
    assert_equal [true, false], [a.clone, a.dup].map(&:frozen?)
    assert_equal a, Marshal.load(Marshal.dump(a))
    refute_equal a, a.reshape(1, 3)
    assert_equal [0, 1, 2], a.each.to_a
  end
end
