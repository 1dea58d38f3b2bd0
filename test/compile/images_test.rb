# frozen_string_literal: true

require_relative "compile_helper"

class ImagesTest < Minitest::Test
  include CompileHelper

  PORTABLE = %w[vadd.ptx vadd.fatbin vadd-lz4.fatbin vadd-zstd.fatbin libvadd.so].freeze
  HOPPER_ONLY = %w[vadd.cubin vadd-sm90.fatbin].freeze

  def test_each_format_runs_and_has_the_types_of_its_mangled_names
    (hopper? ? PORTABLE + HOPPER_ONLY : PORTABLE).each do |name|
      mod = CUModule.new.load(fixture("images", name))
      assert_adds(mod)
      x = Float64Buffer.from([1.5, -2], page_locked: true)
      mod.function("math::scale").call(3, x, 2, threads: 2)
      mod.context.synchronize

      assert_equal [4.5, -6], x.to_a, name
      assert_equal %w[math::scale vadd vadd_int], mod.function_names.sort
      assert_raises_with(TypeError, /double\*/) do
        mod.function("math::scale").call(3, Float32Buffer.new(2, page_locked: true), 2, threads: 2)
      end
    end
  end

  def test_machine_code_for_another_device_is_refused
    skip "the fixtures' machine code is for this card" if hopper?
    HOPPER_ONLY.each { |name| assert_raises(CUNoBinaryForGPUError) { CUModule.new.load_data(image(name)) } }
  end

  def test_ptx_may_have_a_bom_crlf_and_a_final_nul
    assert_adds CUModule.new.load_data("\uFEFF#{File.read(fixture("images", "vadd.ptx")).gsub("\n", "\r\n")}\0")
  end

  def test_a_nul_inside_ptx_is_refused
    assert_raises_with(CUInvalidImageError, /NUL/) { CUModule.new.load_data(image("vadd.ptx").sub("ret;", "ret;\0")) }
  end

  def test_junk_is_an_invalid_image
    ["", "\0", "junk", rng.bytes(1000), "\x7FELF", [0x466243B1, 1, 8, 0].pack("LLQQ")].each do |junk|
      assert_raises(CUInvalidImageError) { CUModule.new.load_data(junk) }
    end
    assert_raises_with(CUInvalidImageError, /CUModule\.compile/) { CUModule.new.load(fixture("images", "vadd.cu")) }
    assert_raises_with(CUInvalidImageError, /nv_fatbin/) { CUModule.new.load("/bin/sh") }
  end

  def test_a_binary_that_is_cut_short_never_reaches_the_driver
    (PORTABLE + HOPPER_ONLY - ["vadd.ptx"]).each do |name|
      whole = image(name)
      [8, 70, rng.rand(8...whole.size), whole.size - 1].each do |length|
        assert_raises_with(CUInvalidImageError, /cut short/) { CUModule.new.load_data(whole[0, length]) }
      end
    end
  end

  # From CUDA 13.5: cubins for sm_90 and sm_120, whose section table is not aligned, and PTX.
  def test_a_fat_binary_of_a_newer_toolkit_loads
    assert_answers CUModule.new.load_data(image("blackwell.fatbin"))
    assert_equal image("blackwell.fatbin"), native.kernel_images(image("blackwell.fatbin")).first.chop
  end

  def test_an_entry_that_cannot_be_read_is_left_out
    whole = image("blackwell.fatbin")
    cubins = (0...whole.size).select { whole[_1, 4] == "\x7FELF".b }

    assert_equal 2, cubins.size
    cubins.each do |start|
      damaged = whole.dup.tap { _1[start + 40, 8] = [1 << 40].pack("Q") }

      assert_answers CUModule.new.load_data(damaged)
      assert_equal 1, native.kernel_images(damaged).first.scan("\x7FELF".b).size
    end
  end

  private

  def assert_answers(mod)
    out = DeviceArray.zeros(1, dtype: :int32)
    mod.function("k").call(out, block: 1)

    assert_equal [42], out.to_a
  end

  def image(name) = File.binread(fixture("images", name))
  def hopper? = gpu? && CUDevice.get(0).compute_capability[:major] == 9

  def assert_adds(mod)
    a, b = Array.new(2) { Array.new(77) { rng.rand(-1000..1000) } }
    arrays = [a, b, [0] * 77].map { |values| Float32Buffer.from(values, page_locked: true) }
    mod.function("vadd").call(*arrays, 77, threads: 77)
    mod.context.synchronize

    assert_equal a.zip(b).map(&:sum), arrays.last.to_a
  end
end
