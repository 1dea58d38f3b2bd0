# frozen_string_literal: true

require_relative "array_helper"
require "digest"

class ArrayRandomTest < ArrayTest
  def test_the_generator_is_philox
    # The answer that Philox4x32-10's authors give for a zero key and counter.
    assert_equal [0xe169c58d_6627e8d5, 0x9b00dbd8_bc57ac4c],
                 DeviceArray.rand(2, high: 2**64, dtype: :uint64, seed: 0).to_a
  end

  def test_a_seed_gives_the_same_bits_on_every_device
    digests = %i[rand rand_norm].product(%i[float16 float32 float64]).map do |name, dtype|
      Digest::SHA256.hexdigest(DeviceArray.public_send(name, 20_001, dtype:, seed: 42).to_binary)[0, 8]
    end
    assert_equal %w[ff3ffd42 144df9a3 575bdb35 bbb49629 3cae47c7 39b59d10], digests
  end

  def test_srand_restarts_a_stream_whose_draws_differ
    first, second = Array.new(2) { DeviceArray.srand(7).then { Array.new(2) { DeviceArray.rand(5).to_a } } }
    assert_equal first, second
    refute_equal(*first)
    assert_equal first.first.take(3), DeviceArray.rand(3, seed: 7).to_a
    assert_equal 7, DeviceArray.srand
  end

  def test_uniform_numbers_fill_their_range
    %i[float16 float32 float64].each do |dtype|
      values = DeviceArray.new(20_000, dtype:).rand(2, 3, seed: 1).to_a
      assert_equal [2], values.map(&:floor).uniq
      values.map { |x| (x * 4).floor }.tally.each_value { |count| assert_in_delta 5000, count, 300 }
    end
    assert_equal [*-2..2], DeviceArray.rand(999, low: -2, high: 3, dtype: :int8).to_a.uniq.sort
    assert_in_delta 500, DeviceArray.rand(1000, dtype: :bool, seed: 1).to_a.count(true), 70
  end

  def test_normal_numbers_follow_the_normal_distribution
    %i[float32 float64].each do |dtype|
      values = DeviceArray.rand_norm(40_000, mu: 5, sigma: 2, dtype:, seed: 3).to_a.sort
      gaps = values.each_with_index.map { |x, rank| ((Math.erfc((5 - x) / Math.sqrt(8)) / 2) - (rank / 40_000.0)).abs }
      assert_operator gaps.max, :<, 0.01
    end
  end

  def test_normal_numbers_are_the_box_muller_transform_of_the_generator
    bits = DeviceArray.rand(4000, high: 2**64, dtype: :uint64, seed: 5).to_binary
    { float32: ["L<*", 32, 1e-5], float64: ["Q<*", 64, 1e-12] }.each do |dtype, (format, width, tolerance)|
      expected = bits.unpack(format).each_slice(2).flat_map do |first, second|
        radius = Math.sqrt(-2 * Math.log((first + 0.5) / (2**width)))
        point = Complex.polar(radius, (second.fdiv(2**width) - 0.5) * Math::PI / 2)
        [second.odd? ? -point.real : point.real, point.imaginary].rotate(second[1])
      end
      actual = DeviceArray.rand_norm(expected.size, dtype:, seed: 5).to_a
      assert_operator expected.zip(actual).map { |want, got| (want - got).abs }.max, :<, tolerance
    end
  end

  def test_bad_arguments
    assert_raises_with(ArgumentError, /upper bound/) { DeviceArray.rand(1, dtype: :int32) }
    assert_raises_with(ArgumentError, /2 up to 1/) { DeviceArray.rand(1, low: 2) }
    assert_raises(RangeError) { DeviceArray.rand(1, high: 300, dtype: :uint8) }
    assert_raises(TypeError) { DeviceArray.rand_norm(1, dtype: :int32) }
    assert_raises(TypeError) { DeviceArray.srand("7") }
  end
end
