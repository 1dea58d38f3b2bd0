# frozen_string_literal: true

require_relative "helper"

# The programs of examples/cuda, on data of their own and on random data.
class CudaExamplesTest < Minitest::Test
  include CudaHelper

  def test_the_tensor_product
    needs_capability(8)
    assert_match(/the whole is equal/, output("tensor_product"))
    a, b = [[131, 264], [264, 8]].map { |rows, columns| Array.new(rows) { Array.new(columns) { rng.rand(-2..2) } } }
    expected = a.map { |row| b.transpose.map { |column| row.zip(column).sum { _1.reduce(:*) } } }
    assert_equal expected.inspect, after("tensor_product", <<~RUBY)
      print tensor_product(*#{[a, b]}.map { DeviceArray.from(_1, dtype: :float16) }).cast(:int32).to_a
    RUBY
  end

  def test_the_rotation
    assert_equal 15, output("rotate").lines.size
    image = Array.new(9) { Array.new(14) { rng.rand } }
    rotated = after("rotate", "puts rotate(DeviceArray.from(#{image}, dtype: :float32), 33).to_a").split.map(&:to_f)
    assert_equal 9 * 14, rotated.size
    rotated.each_with_index do |value, index|
      point = (Complex((index % 14) - 6.5, (index / 14) - 4) * Complex.polar(1, 33 * Math::PI / 180)) + Complex(6.5, 4)
      assert_in_delta blend(image, *point.rect), value, 2.0 / 256
    end
  end

  # The checksum is an H200's.
  def test_the_rotation_has_the_same_bits_on_both_devices
    checksum = after("rotate", <<~RUBY)
      require "zlib"
      rng = Random.new(1)
      image = DeviceArray.from(Array.new(67) { Array.new(101) { rng.rand } }, dtype: :float32)
      print Zlib.crc32(rotate(image, 33).to_binary)
    RUBY
    assert_equal "811353283", checksum
  end

  def test_the_whole_file
    assert_equal "#{Array.new(256) { 75.pow(_1 + 1, 65_537) }.minmax.join(" to ")}\n", output("whole_file")
    keys = Array.new(3) { Array.new(256) { rng.rand(-9999..9999) } }
    assert_equal keys.map(&:sort).inspect, after("whole_file", <<~RUBY)
      print DeviceArray.from(#{keys}, dtype: :int32).tap { SORT_RUNS.call(_1, grid: 3, block: 64) }.to_a
    RUBY
  end

  private

  def path(name) = File.join(ROOT, "examples", "cuda", "#{name}.rb")
  def output(name) = in_process("load($0 = #{path(name).dump})")

  def after(name, program)
    out, err, status = run_ruby("-r", path(name), "-", stdin_data: program)
    assert_predicate status, :success?, err
    out
  end

  def blend(image, x, y)
    [0, 1].product([0, 1]).sum do |right, down|
      column = x.floor + right
      row = y.floor + down
      next 0 unless row.between?(0, 8) && column.between?(0, 13)

      image[row][column] * (1 - (x - column).abs) * (1 - (y - row).abs)
    end
  end
end
