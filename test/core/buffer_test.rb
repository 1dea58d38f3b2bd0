# frozen_string_literal: true

require_relative "core_helper"

class BufferTest < Minitest::Test
  include CoreHelper

  FORMATS = { MemoryBuffer => "c*", Int32Buffer => "l*", Int64Buffer => "q*", Float32Buffer => "f*",
              Float64Buffer => "d*" }.freeze

  def quietly
    before = Warning[:experimental]
    Warning[:experimental] = false
    yield
  ensure
    Warning[:experimental] = before
  end

  def test_bulk_access_agrees_with_pack
    FORMATS.to_a.product([{}, { page_locked: true }, { managed: true }],
                         [0, 1, 1001]) do |(type, format), options, count|
      binary = Array.new(count) { rng.rand(-128..127) }.pack(format)
      values = binary.unpack(format)
      assert_equal binary, type.from(values, **options).to_binary
      buffer = type.from_binary(binary, **options)
      assert_equal [values, values, binary.bytesize], [buffer.to_a, buffer.each.to_a, buffer.bytesize]
    end
    assert_equal [1, 2], Buffer.from(:long, [1, 2.9]).to_a
    assert_equal [0.5], Buffer.from_binary(:float, [0.5].pack("f")).to_a
  end

  def test_bad_bulk_data_says_what_is_wrong
    assert_raises_with(TypeError, /element 1/, /String/) { Int32Buffer.from([1, "2"]) }
    assert_raises_with(RangeError, /element 0/) { Int32Buffer.from([2**31]) }
    assert_raises_with(ArgumentError, /5 bytes/) { Int32Buffer.from_binary("12345") }
    assert_raises_with(TypeError, /from_binary/) { Int32Buffer.from("1234") }
    assert_raises(ArgumentError) { Int32Buffer.new(-1) }
    assert_raises(CUOutOfMemoryError) { Float64Buffer.new(2**62) }
    assert_raises(CUOutOfMemoryError) { Float64Buffer.new(2**50, page_locked: true) }
  end

  def test_a_copy_has_its_own_memory_and_no_buffer_moves
    buffer = Int32Buffer.from([1, 2])
    copy = buffer.dup.tap { _1[0] = 9 }
    assert_equal [[1, 2], [9, 2]], [buffer.to_a, copy.to_a]
    assert_raises(TypeError) { buffer.ptr = copy.ptr }
    assert_raises(TypeError) { buffer.send(:initialize, 1) }
    assert_raises(CUInvalidHandleError) { Int32Buffer.allocate[0] }
    assert_raises(FrozenError) { buffer.freeze[0] = 1 }
    assert_raises(FrozenError) { CUMemory.transfer(from: copy, to: buffer) }
  end

  def test_kernels_use_mapped_and_managed_buffers_at_an_offset
    [{ mapped: true }, { managed: true }].each do |options|
      values = random_ints(100)
      buffer = Int32Buffer.from(values, **options)
      kernel("add").call(buffer, 1, 100, threads: 100)
      kernel("add").call(buffer.offset(40), 10, 30, threads: 30)
      kernel("add").call(buffer.device_ptr.offset(4 * 99), 100, 1, threads: 1)
      CUContext.synchronize
      assert_equal values.each_with_index.map { |v, i|
                     v + 1 + ((40...70).cover?(i) ? 10 : 0) + (i == 99 ? 100 : 0)
                   }, buffer.to_a
    end
  end

  def test_managed_memory_is_prefetched_both_ways
    buffer = Int32Buffer.from([1, 2, 3], managed: true)
    kernel("add").call(buffer.prefetch, 1, 3, threads: 3)
    CUMemory.prefetch(buffer.offset(1), to: CUDevice.get(0), bytes: 4)
    buffer.prefetch(:host)
    CUContext.synchronize
    assert_equal [2, 3, 4], [buffer[0], buffer[1], buffer[2]]
    assert_raises_with(CUInvalidValueError, /managed: true/) { Int32Buffer.new(1).prefetch }
  end

  def test_managed_memory_beyond_what_is_free_is_refused
    cpu_only "were the check to fail, the request could hang a GPU"
    free = CUMemory.mem_info[:free]
    assert_raises_with(CUOutOfMemoryError, /managed/, /free/) { MemoryBuffer.new(free + (1 << 30), managed: true) }
  end

  def test_the_cpu_device_sees_an_overrun_of_a_page_locked_buffer
    cpu_only "a GPU does not notice"
    assert_raises_with(CULaunchFailedError, /out-of-bounds/) do
      kernel("add").call(Int32Buffer.new(3, page_locked: true), 1, 4, threads: 4) || CUContext.synchronize
    end
  end

  def test_buffers_after_their_context_ends
    locked, managed = CUContext.create(CUDevice.get(0)) do
      [Int32Buffer.from([4, 5], page_locked: true), Int32Buffer.from([6], managed: true)]
    end
    refute_predicate locked, :page_locked?
    assert_equal [4, 5], CUMemory.transfer(from: locked, to: ints([0, 0])).to_a
    assert_raises(CUInvalidContextError) { managed[0] }
    assert_raises(CUInvalidContextError) { kernel("add").call(locked, 1, 1, threads: 1) }
  end

  def test_a_memory_view_shows_the_typed_elements
    require "fiddle"
    view = Fiddle::MemoryView.new(Float32Buffer.from([0.5, -2, 7]))
    collect_everything
    assert_equal ["f", 4, [3], 12, false, -2.0],
                 [view.format, view.item_size, view.shape, view.byte_size, view.readonly?, view[1]]
    view.release
    assert_raises(ArgumentError) { Fiddle::MemoryView.new(Float32Buffer.new(1, managed: true)) }
  rescue LoadError
    skip "needs the fiddle gem"
  end

  def test_io_buffers_share_and_keep_the_memory
    quietly do
      buffer = Int32Buffer.from([1, 2, 3])
      buffer.to_io_buffer.set_value(:s32, 4, -7)
      assert_equal [1, -7, 3], buffer.to_a
      orphan = Int32Buffer.from([8] * 2_000_000).to_io_buffer.slice(4, 8)
      collect_everything
      assert_equal [8, 8], Int32Buffer.from_binary(orphan).to_a
      target = CUMemory.transfer(from: CUMemory.transfer(from: orphan, to: ints([0, 0])), to: IO::Buffer.new(12),
                                 to_offset: 4)
      assert_equal [0, 8, 8], target.get_string.unpack("l*")
    end
  end

  def test_anything_with_to_binary_goes_in
    numo = Struct.new(:to_binary).new([3, 4].pack("l*"))
    assert_equal [3, 4], Int32Buffer.from_binary(numo).to_a
    assert_equal [3, 4], CUMemory.transfer(from: numo, to: ints([0, 0])).to_a
  end
end
