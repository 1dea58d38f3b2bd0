# frozen_string_literal: true

require "original/helper"

class OriginalHostMemoryTest < DriverTest
  TYPED = { MemoryBuffer => 1, Int32Buffer => 4, Int64Buffer => 8, Float32Buffer => 4, Float64Buffer => 8 }.freeze

  def test_the_family_of_typed_buffers
    assert_same SGC::Memory::MemoryPointer, MemoryPointer
    assert_same SGC::Memory::IBuffer, IBuffer
    assert_equal MemoryPointer, MemoryBuffer.superclass
    TYPED.each do |type, bytes|
      assert_equal [bytes, true], [type.element_size, type.include?(IBuffer)]
      assert_equal [MemoryBuffer, bytes], [type.superclass, type::ELEMENT_SIZE] unless type == MemoryBuffer
    end
  end

  def test_buffers_start_at_zero_and_hold_what_is_stored
    all_buffers(37).each do |buffer|
      assert_equal [0] * 37, Array.new(buffer.size) { buffer[_1] }
      values = Array.new(37) { rng.rand(-128..127) }
      values.each_with_index { |value, i| buffer[i] = value }

      assert_equal values, Array.new(37) { buffer[_1] }
    end
  end

  def test_indices_are_checked
    all_buffers(3).product([3, -1, 2**40]).each do |buffer, index|
      assert_raises(IndexError) { buffer[index] }
      assert_raises(IndexError) { buffer[index] = 1 }
      assert_raises(IndexError) { buffer.offset(index) }
    end
  end

  def test_conversions
    assert_equal [-128, -1, 0], [128, 255, 256].map { stored(MemoryBuffer.new(1), _1) }
    { Int32Buffer.new(1) => 31, Buffer.new(:int, 1) => 31, Int64Buffer.new(1) => 63, Buffer.new(:long, 1) => 63 }
      .each do |buffer, bits|
      assert_equal [2, -2, (2**bits) - 1, -(2**bits)], [2.9, -2.9, (2**bits) - 1, -(2**bits)].map { stored(buffer, _1) }
      [2**bits, -(2**bits) - 1].each { |value| assert_raises(RangeError) { buffer[0] = value } }
    end
    [Float32Buffer.new(1), Buffer.new(:float, 1)].each { assert_equal [0.1].pack("f").unpack1("f"), stored(_1, 0.1) }
    assert_equal [0.1, 3.0].map(&:inspect), [0.1, 3].map { stored(Float64Buffer.new(1), _1).inspect }
    all_buffers(1).product(["1", nil, :one]).each { |buffer, value| assert_raises(TypeError) { buffer[0] = value } }
  end

  def test_page_locking_needs_exactly_true
    TYPED.each_key do |type|
      assert_equal [true, false, false, false],
                   [true, false, 1, nil].map { type.new(2, page_locked: _1).page_locked? }
      assert_same false, type.new(2).page_locked?
    end
    assert_same false, Buffer.new(:int, 1).page_locked?
  end

  def test_the_option_may_be_a_hash_as_it_was_in_2010
    options = { page_locked: true }

    assert_predicate Int32Buffer.new(2, options), :page_locked?
  end

  def test_buffer_types
    { int: 4, long: 8, float: 4 }.each do |type, bytes|
      assert_equal [bytes] * 2, [Buffer.element_size(type), Buffer.new(type, 1).element_size]
    end
    assert_nil Buffer.element_size(:nope)
    assert_raises(RuntimeError) { Buffer.new(:nope, 1) }
  end

  def test_offset_counts_elements_of_a_buffer_and_bytes_of_a_pointer
    all_buffers(5).each do |buffer|
      pointer = buffer.offset(3)

      assert_instance_of MemoryPointer, pointer
      assert_equal buffer.ptr.address + (3 * buffer.element_size), pointer.ptr.address
      assert_equal pointer.ptr.address - 1, pointer.offset(-1).ptr.address
    end
  end

  def test_an_offset_or_address_keeps_its_buffer_alive
    values = random_ints(500)
    pointers = [Int32Buffer.from(values).offset(0), MemoryPointer.new(Int32Buffer.from(values).ptr)]
    GC.start
    Array.new(8) { Int32Buffer.new(500) }

    pointers.each do |pointer|
      assert_equal values, download(CUDevice.malloc(2000).tap { memcpy_htod(_1, pointer, 2000) }, 500)
    end
  end

  def test_memory_pointer_addresses
    pointer = MemoryPointer.new
    cell = pointer.ref

    assert_predicate pointer.ptr, :null?
    assert_equal [0x1000] * 2, MemoryPointer.new(0x1000).ptr.then { [_1.address, _1.to_i] }
    pointer.ptr = 0x2000

    assert_equal MemoryPointer.new(pointer.ptr).ptr, pointer.ptr
    assert_equal [pointer.ptr] * 2, [pointer.ref.read_pointer, cell.read_pointer]
    refute_equal pointer.ptr, pointer.offset(1).ptr
    pointer.ptr = nil

    assert_predicate pointer.ptr, :null?
  end

  def test_a_buffers_address_is_fixed
    all_buffers(1).each { |buffer| assert_raises(StandardError, NotImplementedError) { buffer.ptr = 16 } }
    assert_equal(*Buffer.new(:int, 1).then { [_1.ptr.address, _1.to_api] })
  end

  def test_the_interfaces_declare_their_methods
    buffer = Class.new { include SGC::Memory::IBuffer }.new
    pointer = Class.new { include SGC::Memory::IMemoryPointer }.new

    [[buffer, :[], 0], [buffer, :[]=, 0, 1], [buffer, :size], [buffer, :element_size], [buffer, :page_locked?],
     [buffer, :offset, 0], [buffer, :ptr], [buffer.class, :element_size, :int], [buffer.class, :element_size],
     [pointer, :ptr], [pointer, :ptr=, 0], [pointer, :offset, 0], [pointer, :ref]].each do |receiver, *call|
      assert_raises(NotImplementedError, call.inspect) { receiver.public_send(*call) }
    end
    assert_includes MemoryPointer.ancestors, SGC::Memory::IMemoryPointer
    assert_includes Buffer.ancestors, IBuffer
  end

  private

  def all_buffers(count) = TYPED.keys.map { _1.new(count) } + %i[int long float].map { Buffer.new(_1, count) }
  def stored(buffer, value) = buffer.tap { _1[0] = value }[0]
end
