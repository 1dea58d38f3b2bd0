# frozen_string_literal: true

require_relative "kernel_helper"

class KernelLaunchTest < RubyKernelTest
  COPY = SGC.kernel { |from, to| to[thread_index] = from[thread_index] if thread_index < to.size }

  def test_every_dtype_is_read_and_written
    DeviceArray::DTYPES.each do |dtype|
      from = (DeviceArray.rand(45, seed: 1) * 100).cast(dtype)
      from += Complex(0, 2) if dtype.start_with?("complex")
      COPY.call(from, to = zeros(45, dtype:), threads: 45)
      assert_equal from.to_a, to.to_a, dtype
    end
  end

  def test_conversions_agree_with_cast
    kernel = SGC.kernel { |from, to, dtype| to[thread_index] = cast(from[thread_index], dtype) }
    whole = array(Array.new(32) { rng.rand(-(2**40)..(2**40)) }, :int64)
    real = DeviceArray.rand(32, seed: 2) * 100
    [[whole, %i[int8 uint8 int16 uint16 int32 uint32 float32]],
     [real, %i[int8 int32 float16 bfloat16 float32]]].each do |from, dtypes|
      dtypes.each do |dtype|
        kernel.call(from, to = zeros(32, dtype: :float64), dtype, block: 32)
        assert_equal from.cast(dtype).to_a, to.to_a, dtype
      end
    end
  end

  def test_strided_views_are_read_and_written_in_place
    whole = DeviceArray.from([*0...120], shape: [4, 5, 6])
    [whole.transpose, whole[1.., (0..).step(2), 3], whole.reverse, whole[2, 1, (5..0).step(-2)]].each do |view|
      COPY.call(view, to = zeros(view.size), threads: view.size)
      assert_equal view.to_a.flatten, to.to_a
    end
    matrix = zeros(3, 4)
    SGC.kernel { |m| m[thread_idx.x, -1] = m.shape[0] + thread_idx.x }.call(matrix.transpose, block: 4)
    assert_equal [[0] * 4, [0] * 4, [4, 5, 6, 7]], matrix.to_a
  end

  def test_arguments_of_every_kind
    kernel = SGC.kernel do |out, flag, big, z, range, mode, nothing, third|
      out[0] = flag && nothing.nil? && mode == :fast ? (big >> 60) + (z * range.sum) + (third * 3) : 0
    end
    kernel.call(out = zeros(1, dtype: :complex128), true, (2**64) - 1, Complex(1, 2), 1..3, :fast, nil, 1/3r, block: 1)
    assert_equal Complex(22, 12), out[0]
  end

  def test_numbers_compile_nothing_and_types_compile_once
    scale = 1
    kernel = SGC.kernel { |x, n| n.abs.clamp(0, 2).times { x[0] += scale } }
    x, narrow = [zeros(1), zeros(1, dtype: :int32)].each(&:to_a)
    assert_equal(1, compilations { kernel.call(x, 1, block: 1) })
    assert_equal(0, compilations { [-5, 2**40, 7].each { |number| kernel.call(x, scale = number, block: 1) } })
    assert_equal 1 + (2 * ((2**40) + 2)), x[0]
    assert_equal(1, compilations { 2.times { kernel.call(narrow, 1, block: 1) } })
    assert_equal(1, compilations { 3.times { |n| SGC.kernel { |y| y[0] = n }.call(x, block: 1) } })
  end

  def test_pending_work_comes_before_and_lazy_readers_keep_the_old_values
    x = array([1, 2, 3], :int64) * 2
    before = x + 1
    SGC.kernel { |a| a[thread_index] *= 10 }.call(x, block: 3)
    assert_equal [[3, 5, 7], [20, 40, 60]], [before.to_a, x.to_a]
  end

  def test_streams_graphs_and_launchers
    add = SGC.kernel { |x, n| x[thread_index] += n }
    x = zeros(2)
    stream = CUStream.create
    add.call(x, 1, block: 2, stream:)
    stream.use { add.dup.call(x, 10, block: 2) }
    graph = CUGraph.capture { add.bind(block: 2).call(x, 100) }
    2.times { graph.launch }
    add.call(x, 5, threads: 0)
    assert_equal [211, 211], x.to_a
    assert_equal ["add"], SGC.profile { add.call(x, 1, block: 2) }.launches.map(&:name)
  end

  def test_frozen_and_freed_arrays
    frozen = array([1], :int64).freeze
    COPY.call(frozen, to = zeros(1), block: 1)
    assert_equal [1], to.to_a
    assert_raises_with(FrozenError, /`to`/) { COPY.call(to, frozen, block: 1) }
    assert_raises_with(CUStandardError, /freed/) { COPY.call(frozen, to.tap(&:free), block: 1) }
  end

  def test_a_kernel_works_in_each_context
    2.times do
      context = CUContext.create(CUDevice.get(0))
      COPY.call(array([4], :int64), to = zeros(1), block: 1)
      assert_equal [4], to.to_a
    ensure
      context.destroy
    end
  end

  def test_captures_survive_the_collector
    kernel = [1.5].then { |list| SGC.kernel { |x| x[0] = list[0] * 2 } }
    GC.compact if GC.respond_to?(:compact)
    x = zeros(1)
    kernel.call(x, block: 1)
    with_gc_stress { kernel.call(x, block: 1) }
    assert_equal [3], x.to_a
  end

  def test_more_elements_than_32_bits_count
    gpu_only "it takes 4 GiB and as many threads"
    x = DeviceArray.empty((2**32) + 5, dtype: :uint8)
    SGC.kernel { |a| a[thread_index] = thread_index >> 31 if thread_index < a.size }.call(x, threads: x.size)
    assert_equal [0, 1, 2], [x[(2**31) - 1], x[2**31], x[-1]]
  ensure
    x&.free
  end

  private

  def compilations(&) = SGC.profile(&).compiles
end
