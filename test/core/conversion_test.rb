# frozen_string_literal: true

require_relative "core_helper"

# Ruby values on their way to a kernel or to memory.
class ConversionTest < Minitest::Test
  include CoreHelper

  # A number whose conversion runs a block.
  class Spy < Numeric
    def initialize(&block)
      super()
      @block = block
    end

    def to_f = @block.call && 5.0
  end

  FLOATS = %i[float16 float32 float64].freeze

  def test_code_that_a_later_argument_runs_sees_an_array_as_it_was_before_the_launch
    set = compile("__global__ void set(float* x, float value) { *x = value; }", "set")
    [->(*args) { set.call(*args, block: 1) }, set.bind(block: 1)].each do |launcher|
      x = DeviceArray.from([1], dtype: :float32)
      seen = nil
      launcher.call(x, Spy.new { seen = x + 1 })

      assert_equal [[2.0], [5.0]], [seen.to_a, x.to_a]
    end
  end

  def test_the_same_for_an_array_in_a_struct
    set = compile("struct Box { float* x; }; __global__ void set(Box box, float value) { *box.x = value; }", "set")
    x = DeviceArray.from([1], dtype: :float32)
    seen = nil
    set.call(CUStruct.define(x: :pointer).new(x:), Spy.new { seen = (x + 1).tap { GC.start } }, block: 1)

    assert_equal [[2.0], [5.0]], [seen.to_a, x.to_a]
  end

  def test_the_same_for_the_target_of_a_copy
    x = ints([1])
    seen = nil
    source = Int32Buffer.from([5])
    spy = Object.new.tap { _1.define_singleton_method(:ptr) { (seen = x + 1) && source.ptr } }
    CUMemory.transfer(from: spy, to: x)

    assert_equal [[2], [5]], [seen.to_a, x.to_a]
  end

  def test_an_array_freed_by_a_later_argument_is_refused
    x = DeviceArray.from([1], dtype: :float32)
    set = compile("__global__ void set(float* x, float value) { *x = value; }", "set")

    assert_raises_with(CUInvalidHandleError, /freed/) { set.call(x, Spy.new { x.free || true }, block: 1) }
  end

  def test_from_and_fill_make_the_same_element_of_any_number
    numbers = [70_000, -70_000, 65_519, 70_000.0, 10**40, -(10**400), (2**60) + (2**36) + 1, 2.9, -1, 255, 256, true]
    numbers.product([*FLOATS, :int8, :uint8, :int64, :uint64, :bool]) do |number, dtype|
      outcomes = [-> { DeviceArray.from([number], dtype:) }, -> { DeviceArray.zeros(1, dtype:).fill(number) }]
      from, fill = outcomes.map do |make|
        make.call.to_binary
      rescue RangeError => e
        e.class
      end

      assert_equal fill, from, "#{number} as #{dtype}"
    end
    assert_equal [Float::INFINITY, -Float::INFINITY], DeviceArray.from([70_000, -70_000], dtype: :float16).to_a
    assert_equal [((2**60) + (2**37)).to_f], DeviceArray.zeros(1, dtype: :float32).fill((2**60) + (2**36) + 1).to_a
  end

  def test_a_bfloat16_pointer_takes_integer_memory_and_no_float
    one = compile(<<~CUDA, "one")
      #include <cuda_bf16.h>
      __global__ void one(__nv_bfloat16* x, const __nv_bfloat162* pairs) { *x = __float2bfloat16(1); }
    CUDA
    FLOATS.map { DeviceArray.zeros(2, dtype: _1) }.push(Float32Buffer.new(2, page_locked: true)).each do |floats|
      assert_raises_with(TypeError, /parameter 1.*16-bit integer/) { one.call(floats, nil, block: 1) }
      assert_raises_with(TypeError, /parameter 2/) { one.call(nil, floats, block: 1) }
    end
    %i[int16 uint16].each do |dtype|
      assert_equal [0x3F80], DeviceArray.zeros(1, dtype:).tap { one.call(_1, nil, block: 1) }.to_a
    end
  end

  def test_a_complex_pointer_takes_only_its_own_float
    code = CUModule.compile(<<~CUDA, instantiate: %w[turn<float> turn<double>])
      #include <cuda/std/complex>
      template <class T> __global__ void turn(cuda::std::complex<T>* z) { *z *= cuda::std::complex<T>(0, 1); }
    CUDA
    { float: :float32, double: :float64 }.each do |name, own|
      turn = code.function("turn<#{name}>")

      assert_equal [-2.0, 1.0], DeviceArray.from([1, 2], dtype: own).tap { turn.call(_1, block: 1) }.to_a
      (FLOATS - [own]).each do |dtype|
        other = DeviceArray.zeros(8, dtype:)
        assert_raises_with(TypeError, /expected complex\d+ or #{own} memory/) { turn.call(other, block: 1) }
      end
    end
  end

  def test_an_over_aligned_struct_reaches_its_kernel
    [32, 64].product([[], ["-arch=compute_80"]]) do |alignment, options|
      pick = compile(<<~CUDA, "pick", options:)
        struct __align__(#{alignment}) Wide { int value; };
        __global__ void pick(char tag, Wide wide, int* out) { *out = tag * wide.value; }
      CUDA
      wide = CUStruct.define(value: :int32).aligned(alignment).new(value: 7)

      assert_equal [21], ints([0]).tap { pick.call(3, wide, _1, block: 1) }.to_a
    end
  end
end
