# frozen_string_literal: true

require_relative "core_helper"

class TransferTest < Minitest::Test
  include CoreHelper

  KINDS = %i[string pageable page_locked managed array pointer].freeze

  def holding(kind, binary)
    case kind
    when :string then binary.dup
    when :array then DeviceArray.from(binary, dtype: :uint8)
    when :pointer then DeviceArray.from(binary, dtype: :uint8).ptr
    else MemoryBuffer.from_binary(binary, **(kind == :pageable ? {} : { kind => true }))
    end
  end

  def test_every_pair_of_kinds_at_random_offsets
    KINDS.product(KINDS, [301, 70_001]) do |from_kind, to_kind, size|
      source, target = Array.new(2) { rng.bytes(size) }
      from_offset, to_offset = Array.new(2) { rng.rand(0..40) }
      bytes = size - 40 - rng.rand(0..9)
      to = CUMemory.transfer(from: holding(from_kind, source), to: holding(to_kind, target), bytes:, from_offset:,
                             to_offset:)
      target[to_offset, bytes] = source[from_offset, bytes]
      assert read(to, size) == target, "#{from_kind} to #{to_kind}"
    end
  end

  def test_large_pageable_copies_are_whole
    [(8 << 20) + 1, (37 << 20) + 12_345].each do |size|
      data = rng.bytes(size)
      device = CUMemory.transfer(from: data, from_offset: 3, to: DeviceArray.zeros(size, dtype: :uint8), to_offset: 1)
      locked = CUMemory.transfer(from: device, to: MemoryBuffer.new(size, page_locked: true))
      expected = "\0".b + data.byteslice(3..) + "\0\0".b
      assert locked.to_binary == expected, "the upload differs"
      back = CUMemory.transfer(from: device, to: MemoryBuffer.new(size + 5), to_offset: 5)
      assert back.to_binary.byteslice(5..) == expected, "the download differs"
    end
  end

  def test_a_large_copy_is_ordered_with_kernels
    x = DeviceArray.zeros(3 << 20, dtype: :int32)
    kernel("add").call(x, 5, 1000, threads: 1000)
    assert_equal [5, 0], read(x, x.bytesize).unpack("l1001").last(2)
  end

  def test_lengths_are_worked_out_and_checked
    array = ints([1, 2, 3])
    assert_equal [2, 3], CUMemory.transfer(from: array.ptr, from_offset: 4, to: Int32Buffer.new(2)).to_a
    assert_equal [1, 0], CUMemory.transfer(from: Int32Buffer.from([1]), to: ints([0, 0])).to_a
    assert_raises_with(ArgumentError, /12 bytes/, /8 bytes/) { CUMemory.transfer(from: array, to: Int32Buffer.new(2)) }
    assert_raises_with(ArgumentError, /String of 0/) { CUMemory.transfer(from: array, to: +"") }
    assert_raises(ArgumentError) { CUMemory.transfer(from: "1234", to: array, to_offset: 9) }
    assert_raises(ArgumentError) { CUMemory.transfer(from: "1234", to: array, from_offset: -1) }
    assert_raises(ArgumentError) { CUMemory.transfer(from: "1234", to: array, bytes: (2**64) - 1, to_offset: 2) }
    assert_raises_with(CUInvalidValueError, /offset -4/) { CUMemory.transfer(from: "1234", to: array.ptr.offset(-4)) }
    assert_raises(CUInvalidValueError) { CUMemory.transfer(from: "1234", to: MemoryPointer.new.offset(4096)) }
    assert_raises(FrozenError) { CUMemory.transfer(from: array, to: "123456789012") }
    assert_raises(TypeError) { CUMemory.transfer(from: [1], to: array) }
    assert_equal [1, 2, 3], array.to_a
  end

  def test_writing_a_string_leaves_its_copies_alone
    original = "a" * 100
    copy = CUMemory.transfer(from: "\xFF".b, to: original.dup)
    assert_equal ["a" * 100, false], [original, copy.valid_encoding?]
  end

  def test_overlapping_ranges_move
    %i[array pageable].each do |kind|
      data = rng.bytes(200_001)
      memory = holding(kind, data)
      CUMemory.transfer(from: memory, to: memory, to_offset: 7, bytes: 199_000)
      data[7, 199_000] = data[0, 199_000]
      assert read(memory, data.size) == data, kind.to_s
    end
  end

  def test_pitched_copies_between_every_pair_of_kinds
    KINDS.product(KINDS) do |from_kind, to_kind|
      source, target = Array.new(2) { rng.bytes(500) }
      to = CUMemory.copy_2d(from: holding(from_kind, source), to: holding(to_kind, target), width: 13, height: 9,
                            from_pitch: 50, to_pitch: 31, from_offset: 3, to_offset: 5)
      9.times { |row| target[5 + (row * 31), 13] = source[3 + (row * 50), 13] }
      assert_equal target, read(to, 500), "#{from_kind} to #{to_kind}"
    end
  end

  def test_pitched_memory_and_bad_rectangles
    memory, pitch = CUMemory.malloc_pitch(100, 3)
    assert_operator pitch, :>=, 100
    data = rng.bytes(300)
    CUMemory.copy_2d(from: data, to: memory, width: 100, height: 3, to_pitch: pitch)
    assert_equal data[200, 100], read(memory, 100, from_offset: 2 * pitch)
    assert_raises_with(ArgumentError, /pitch/) do
      CUMemory.copy_2d(from: data, to: memory, width: 100, height: 2, to_pitch: 99)
    end
    assert_raises(ArgumentError) { CUMemory.copy_2d(from: data, to: memory, width: 100, height: 4) }
    assert_raises(RangeError) { CUMemory.copy_2d(from: data, to: memory, width: 2**40, height: 2**40) }
  ensure
    memory.free
  end

  def test_memset_of_each_width
    KINDS.product([[1, "c", -2], [2, "S", 0xBEEF], [4, "L", 0xDEADBEEF]]) do |kind, (element_size, format, value)|
      data = rng.bytes(64)
      memory = CUMemory.memset(holding(kind, data), value, element_size:, offset: 8, bytes: 20)
      data[8, 20] = [value].pack(format) * (20 / element_size)
      assert_equal data, read(memory, 64)
    end
    assert_equal [-1, -1], CUMemory.memset(ints([1, 2]), 255).to_a
    assert_raises(RangeError) { CUMemory.memset(ints([1]), 256) }
    assert_raises(ArgumentError) { CUMemory.memset(ints([1]), 0, element_size: 4, offset: 1) }
  end

  def test_offsets_past_four_gibibytes
    size = (2**32) + 4096
    memory = CUDevice.malloc(size)
    CUMemory.transfer(from: [1, 2].pack("l*"), to: memory, to_offset: size - 8)
    kernel("add").call(memory.offset(size - 8), 5, 2, threads: 2)
    assert_equal [6, 7], read(memory, 8, from_offset: size - 8).unpack("l*")
  ensure
    memory&.free
  end

  def test_copies_between_contexts_follow_the_work_of_both
    values = random_ints(1000)
    source = ints(values)
    CUContext.create(CUDevice.get(CUDevice.count - 1)) do
      target = ints([0] * 1000)
      kernel = CUDevice.get(0).primary_context.use { kernel("add") }
      20.times { kernel.call(source, 1, 1000, threads: 1000) }
      CUMemory.transfer(from: source, to: target)
      kernel.call(source, 1000, 1000, threads: 1000)
      assert_equal values.map { _1 + 20 }, target.to_a
      assert_raises_with(CUInvalidContextError, /another context/) { kernel.call(target, 1, 1, threads: 1) }
    end
  end
end
