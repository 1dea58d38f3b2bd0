# frozen_string_literal: true

require_relative "stand_in_helper"

# Copies and launches under drivers that no test machine has; fixtures/driver/other_machine.c says how they differ.
class OtherMachinesTest < Minitest::Test
  include StandInHelper

  OVER_ALIGNED = <<~CUDA
    struct __align__(64) Wide { unsigned char first; };
    extern "C" __global__ void k(unsigned char tag, Wide wide, int* out) { *out = tag + wide.first; }
  CUDA
  # Where the parameters start in the constant bank, within which machine code aligns them.
  FIRST_PARAMETER = { "80" => 0x160, "90" => 0x210 }.freeze

  def run_there(program, **env)
    over_stand_in("other_machine.c", "random = Random.new(#{rng.rand(1 << 30)})\n#{program}",
                  env.to_h { |name, value| [name.to_s.upcase, value.to_s] })
  end

  def test_page_locked_memory_stays_right_in_the_parent_of_a_child
    assert_equal ["[1, 2]", "[3, 4]", "[5, 6]", "true"], run_there(<<~RUBY)
      locked, device = Int32Buffer.from([1, 2], page_locked: true), CUDevice.malloc(8)
      large = CUDevice.malloc(9_000_001)
      CUMemory.transfer(from: random.bytes(9_000_001), to: large)
      Process.wait(fork { p locked.to_a; locked[0] = 99 })
      system("true")
      locked[0], locked[1] = 3, 4
      CUMemory.transfer(from: locked, to: device)
      p CUMemory.transfer(from: device, to: Int32Buffer.new(2)).to_a
      CUMemory.transfer(from: [5, 6].pack("l*"), to: device)
      p CUMemory.transfer(from: device, to: locked).to_a
      CUMemory.transfer(from: data = random.bytes(9_000_001), to: large)
      p CUMemory.transfer(from: large, to: "\\0".b * data.size) == data
    RUBY
  end

  def test_large_copies_work_however_little_can_be_page_locked
    [0, 1, 100].each do |lockable|
      assert_equal %w[true true true], run_there(<<~RUBY, lockable:), "with #{lockable} locks"
        data = random.bytes(40_000_003)
        array = DeviceArray.from(data, dtype: :uint8)
        p array.to_binary == data
        shape = { width: 9_999, height: 4_000 }
        rows = ->(string, pitch) { Array.new(4_000) { string.byteslice(_1 * pitch, 9_999) } }
        pitched = CUDevice.malloc(10_240 * 4_000)
        CUMemory.copy_2d(from: data, to: pitched, **shape, from_pitch: 10_000, to_pitch: 10_240)
        p rows.call(CUMemory.copy_2d(from: pitched, to: "\\0".b * data.size, **shape, from_pitch: 10_240), 9_999) ==
          rows.call(data, 10_000)
        p rows.call(CUMemory.copy_2d(from: array, to: "\\0".b * 40_004_000, **shape, to_pitch: 10_001), 10_001) ==
          rows.call(data, 9_999)
      RUBY
    end
  end

  def test_a_refused_page_locked_buffer_raises
    error, message = run_there("attempt { Int32Buffer.new(4, page_locked: true) }", lockable: 0)

    assert_equal "CUOutOfMemoryError", error
    assert_match(/cuMemHostRegister.*without page_locked/, message)
  end

  def test_copies_between_devices_use_the_peer_calls
    assert_equal %w[true] * 4, run_there(<<~RUBY, cards: "90,86")
      data = random.bytes(7 * 13)
      on = ->(ordinal, &block) { CUDevice.get(ordinal).primary_context.use(&block) }
      first = on.call(0) { DeviceArray.from(data, dtype: :uint8) }
      second, third, fourth = Array.new(3) { on.call(1) { DeviceArray.zeros(data.size, dtype: :uint8) } }
      stream = on.call(0) { CUStream.create }
      p CUMemory.transfer(from: first, to: second).to_binary == data
      p CUMemory.transfer(from: second, to: third, stream:).to_binary == data
      CUMemory.copy_2d(from: first, to: fourth, width: 5, height: 7, from_pitch: 13, to_pitch: 6)
      p fourth.to_binary == Array.new(7) { data[_1 * 13, 5] + "\\0" }.join.ljust(data.size, "\\0")
      CUMemory.transfer(from: second, to: second, bytes: 50, to_offset: 3, stream:)
      p second.to_binary == data[0, 3] + data[0, 50] + data[53..]
    RUBY
  end

  def test_an_over_aligned_struct_goes_where_the_cubin_wants_it
    FIRST_PARAMETER.each do |card, first|
      block, = run_there(<<~RUBY, cards: card)
        CUModule.compile(#{OVER_ALIGNED.dump}).function("k").call(7, "\\x09".ljust(64, "\\0"), nil, block: 1)
      RUBY
      offset = (first + 1).then { _1 + (-_1 % 64) } - first

      assert_equal ["\x07".ljust(offset, "\0"), "\x09".ljust(64 + 8, "\0")].join.unpack1("H*"), block, "sm_#{card}"
    end
  end

  def test_from_ptx_the_driver_is_left_to_place_an_over_aligned_struct
    assert_equal ["each 7 9"], run_there(<<~RUBY)
      code = CUModule.compile(#{OVER_ALIGNED.dump}, options: ["-arch=compute_80"])
      code.function("k").call(7, "\\x09".ljust(64, "\\0"), nil, block: 1)
    RUBY
  end
end
