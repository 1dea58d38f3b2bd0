# frozen_string_literal: true

require_relative "core_helper"

class ArgumentsTest < Minitest::Test
  include CoreHelper

  INTEGERS = { "signed char" => [:int8, -128..127], "short" => [:int16, -32_768..32_767],
               "int" => [:int32, -2**31..(2**31) - 1], "long long" => [:int64, -2**63..(2**63) - 1],
               "unsigned char" => [:uint8, 0..255], "unsigned short" => [:uint16, 0..65_535],
               "unsigned" => [:uint32, 0..(2**32) - 1], "size_t" => [:uint64, 0..(2**64) - 1] }.freeze

  def store(type) = compile("__global__ void store(#{type} value, #{type}* out) { *out = value; }", "store")

  def stored(function, value, dtype)
    out = DeviceArray.zeros(1, dtype:)
    function.call(value, out, threads: 1, block: 1)
    out.to_a.first
  end

  def test_saxpy_matches_plain_ruby_at_awkward_sizes
    [1, 31, 257, 1001].each do |n|
      x, y = Array.new(2) { Array.new(n) { rng.rand(-999..999) / 8.0 } }
      result = DeviceArray.from(y, dtype: :float32)
      kernel("saxpy").call(2, DeviceArray.from(x, dtype: :float32), result, n, threads: n)
      assert_equal x.zip(y).map { |a, b| (2 * a) + b }, result.to_a
    end
  end

  def test_integers_fill_their_declared_type_and_no_more
    INTEGERS.each do |type, (dtype, range)|
      function = store(type)
      [range.min, range.max, rng.rand(range)].each { assert_equal _1, stored(function, _1, dtype) }
      [range.min - 1, range.max + 1, 2**200].each do |value|
        assert_raises_with(RangeError, /store/, /value/, /#{dtype}/) { stored(function, value, dtype) }
      end
      assert_raises_with(TypeError, /store/, /Float/) { stored(function, 2.0, dtype) }
    end
  end

  def test_numbers_become_the_declared_float
    assert_equal([2.0, 0.25, [0.1].pack("f").unpack1("f")], [2, 1/4r, 0.1].map { stored(store("float"), _1, :float32) })
    assert_equal([2.0, 0.1, 2.0**200], [2, 0.1, 2**200].map { stored(store("double"), _1, :float64) })
    assert_raises(RangeError) { stored(store("float"), 2**200, :float32) }
    [nil, "1.00", :a, true, Complex(1, 2)].each do |bad|
      assert_raises(TypeError) do
        stored(store("float"), bad, :float32)
      end
    end
  end

  def test_booleans_halves_and_enums
    assert_equal([true, false], [true, false].map { stored(store("bool"), _1, :bool) })
    function = compile(<<~CUDA, "mix")
      #include <cuda_fp16.h>
      enum Mode { plain, doubled };
      __global__ void mix(__half h, Mode mode, float* out) { *out = __half2float(h) * (mode == doubled ? 2 : 1); }
    CUDA
    out = DeviceArray.zeros(1, dtype: :float32)
    function.call(1.5, 1, out, threads: 1)
    assert_equal [3.0], out.to_a
  end

  def test_a_wrong_count_shows_the_signature
    assert_raises_with(ArgumentError, /given 1, expected 4/, /saxpy\(float a, const float\* x/) do
      kernel("saxpy").call(2, threads: 1)
    end
  end

  def test_memory_of_the_wrong_kind_names_kernel_parameter_and_types
    y = DeviceArray.zeros(4, dtype: :float32)
    launch = ->(x) { kernel("saxpy").call(1, x, y, 4, threads: 4) }
    place = /saxpy, parameter 2 \(const float\* x\)/
    assert_raises_with(TypeError, place, /float32/, /float64/) { launch.call(DeviceArray.zeros(4, dtype: :float64)) }
    assert_raises_with(TypeError, place, /pageable/) { launch.call(Float32Buffer.new(4)) }
    assert_raises_with(TypeError, place, /int32/) { launch.call(Int32Buffer.new(4, page_locked: true)) }
    assert_raises_with(TypeError, place, /DeviceArray.from/) { launch.call([1.0, 2.0]) }
    assert_raises_with(TypeError, place) { launch.call(4096) }
    assert_raises_with(CUStandardError, place, /freed/) do
      launch.call(DeviceArray.zeros(4, dtype: :float32).tap(&:free))
    end
    assert_raises_with(CUStandardError, place,
                       /freed/) do
      launch.call(CUDevice.malloc(16).then do |all|
                    all.offset(0).tap do
                      all.free
                    end
                  end)
    end
    assert_raises_with(ArgumentError, place, /aligned/) { launch.call(y.ptr.offset(2)) }
  end

  def test_void_vector_untyped_and_null_pointers
    function = compile(<<~CUDA, "gather")
      __global__ void gather(const void* any, const float4* quads, const int* optional, float* out) {
        *out = *(const double*)any + quads[1].w + (optional ? *optional : -1);
      }
    CUDA
    any = DeviceArray.from([0.5], dtype: :float64)
    quads = DeviceArray.from((1..8).to_a, dtype: :float32)
    out = DeviceArray.zeros(1, dtype: :float32)
    function.call(any, quads, nil, out, threads: 1)
    assert_equal [7.5], out.to_a
    function.call(any, quads, DeviceArray.from([100], dtype: :uint32).ptr, out.ptr, threads: 1)
    assert_equal [108.5], out.to_a
    assert_raises(TypeError) { function.call(any, any, nil, out, threads: 1) }
  end

  def test_vectors_and_packed_structs_by_value
    function = compile(<<~CUDA, "total")
      struct Pair { char tag; double weight; };
      __global__ void total(Pair pair, float3 v, double* out) { *out = pair.tag + pair.weight + v.x + v.y * v.z; }
    CUDA
    out = DeviceArray.zeros(1, dtype: :float64)
    function.call([3, 0.25].pack("cx7d"), [1, 2, 4], out, threads: 1)
    assert_equal [12.25], out.to_a
    assert_raises_with(ArgumentError, /Pair pair/, /16 bytes/, /9/) do
      function.call([3, 0.25].pack("cd"), [1, 2, 4], out, threads: 1)
    end
    assert_raises(ArgumentError) { function.call("\0" * 16, [1, 2], out, threads: 1) }
    assert_raises(TypeError) { function.call(3, [1, 2, 4], out, threads: 1) }
  end

  def test_ptx_and_machine_code_check_what_they_know
    images = ["vadd.ptx", "vadd.fatbin"].map { fixture("images", _1) }
    images.each do |path|
      function = CUModule.new.load(path).function("vadd_int")
      a, b, sum = Array.new(3) { ints(random_ints(5)) }
      function.call(a, b, sum, 5, threads: 5)
      assert_equal a.to_a.zip(b.to_a).map(&:sum), sum.to_a
      assert_raises(ArgumentError) { function.call(a, b, sum, threads: 5) }
      assert_raises(TypeError) { function.call(a, b, sum, 5.0, threads: 5) }
      assert_raises(RangeError) { function.call(a, b, sum, 2**32, threads: 5) }
    end
  end
end
