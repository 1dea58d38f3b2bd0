# frozen_string_literal: true

require_relative "core_helper"

# A String that a copy is writing, as other threads see it.
class StringTargetTest < Minitest::Test
  include CoreHelper

  SIZES = [1001, 9_000_001].freeze

  def test_a_copy_made_while_the_transfer_waits_keeps_the_old_bytes
    kernel("gate")
    SIZES.product([0, 1]) do |size, offset|
      data = rng.bytes(size - offset)
      source = DeviceArray.from(data, dtype: :uint8)
      target = "a".b * size
      writer, frozen = while_busy do
        thread = Thread.new { CUMemory.transfer(from: source, to: target, to_offset: offset) }
        sleep 0.05
        [thread, target.dup.freeze]
      end
      writer.join

      assert_equal [size, true], [frozen.count("a"), target == ("a" * offset) + data]
    end
  end

  def test_no_frozen_copy_ever_changes
    sources = %w[b c].map { DeviceArray.from(_1 * (24 << 20), dtype: :uint8) }
    target = "a".b * (24 << 20)
    writer = Thread.new { 3.times { sources.each { CUMemory.transfer(from: _1, to: target) } } }
    copies = []
    while writer.alive? && copies.size < 40
      copies << target.dup.freeze.then { [_1, _1.count("b")] }
      sleep 0.001
    end
    writer.join

    assert_equal(copies.map(&:last), copies.map { |copy, _| copy.count("b") })
    assert_equal 24 << 20, target.count("c")
  end

  def test_it_keeps_its_encoding_and_its_bytes_when_the_copy_fails
    kernel("gate")
    SIZES.each do |size|
      source = DeviceArray.from("\xFF".b * size, dtype: :uint8)
      target = "a" * size
      while_busy { assert_raises(Timeout::Error) { Timeout.timeout(0.05) { read_into(target, source) } } }

      assert_equal [size, true], [target.count("a"), target.valid_encoding?]
      read_into(target, source)

      assert_equal [Encoding::UTF_8, false, size], [target.encoding, target.valid_encoding?, target.b.count("\xFF".b)]
    end
  end

  def test_it_cannot_be_changed_meanwhile
    kernel("gate")
    SIZES.each do |size|
      source = DeviceArray.zeros(size, dtype: :uint8).evaluate
      target = "a" * size
      writer = while_busy do
        Thread.new { read_into(target, source) }.tap do
          sleep 0.05
          assert_raises_with(RuntimeError, /locked/) { target.clear }
        end
      end

      assert_equal size, writer.value.count("\0")
    end
  end

  private

  def read_into(target, source) = CUMemory.transfer(from: source, to: target)
end
