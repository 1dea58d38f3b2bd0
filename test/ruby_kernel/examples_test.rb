# frozen_string_literal: true

require_relative "kernel_helper"

# The kernels of examples/ruby_kernels, checked and unchecked, against plain Ruby at awkward sizes.
class KernelExamplesTest < RubyKernelTest
  FOLDER = File.join(ROOT, "examples", "ruby_kernels")
  Dir[File.join(FOLDER, "*.rb")].each { require _1 }

  def test_saxpy
    x, y = Array.new(2) { Array.new(1001) { rng.rand } }
    both(:SAXPY) do |kernel|
      kernel.call(0.3, array(x), out = array(y), threads: 1001)
      assert_equal x.zip(y).map { |a, b| b + (0.3 * a) }, out.to_a
    end
  end

  def test_stencil
    plate = matrix(19, 37)
    expected = plate.map.with_index do |row, y|
      row.each_index.map do |x|
        (y % 18).zero? || (x % 36).zero? ? 0 : (plate[y - 1][x] + plate[y + 1][x] + row[x - 1] + row[x + 1]) / 4.0
      end
    end
    both(:STENCIL) do |kernel|
      kernel.call(array(plate, :float32), out = zeros(19, 37, dtype: :float32), threads: [37, 19])
      assert_equal expected, out.to_a
    end
  end

  def test_product
    a = matrix(35, 19)
    b = matrix(19, 17)
    expected = a.map { |row| b.transpose.map { |column| row.zip(column).sum { |x, y| x * y } } }
    both(:PRODUCT) do |kernel|
      out = zeros(35, 17, dtype: :float32)
      kernel.call(array(a, :float32), array(b.transpose, :float32).transpose, out, threads: [17, 35], block: [16, 16])
      assert_equal expected, out.to_a
    end
  end

  def test_reduction
    values = matrix(1, 10_007).first
    both(:REDUCTION) do |kernel|
      [[:int64, 256], [:float32, 32]].each do |dtype, block|
        kernel.call(array(values, dtype), total = zeros(1, dtype:), grid: 3, block:)
        assert_equal values.sum, total[0]
      end
    end
  end

  def test_histogram
    bytes = rng.bytes(10_007).bytes
    both(:HISTOGRAM) do |kernel|
      kernel.call(array(bytes, :uint8), counts = zeros(256, dtype: :int32), grid: 5, block: 96)
      assert_equal Array.new(256) { bytes.count(_1) }, counts.to_a
    end
  end

  def test_mandelbrot
    reals, imaginaries = [41, 13].map { |count| Array.new(count) { rng.rand(-1.5..0.7) } }
    escape = ->(c) { Enumerator.produce(0i) { (_1 * _1) + c }.take(200).index { _1.abs2 > 4 } || 200 }
    both(:MANDELBROT) do |kernel|
      kernel.call(array(reals), array(imaginaries), 200, steps = zeros(13, 41), threads: [41, 13])
      assert_equal imaginaries.map { |y| reals.map { |x| escape.call(Complex(x, y)) } }, steps.to_a
    end
  end

  def test_each_runs_as_a_program
    { saxpy: /\[3.0, 5.0, 7.0\]/, stencil: /at \d\d\.\d degrees/, product: /true/, reduction: /5000050000/,
      histogram: /i: 4, m: 1, p: 2, s: 4/, mandelbrot: /#{"#" * 30}/ }.each do |name, expected|
      out, err, = run_ruby(File.join(FOLDER, "#{name}.rb"))
      assert_match expected, out, err
    end
  end

  private

  def matrix(rows, columns) = Array.new(rows) { Array.new(columns) { rng.rand(-9..9) } }
  def both(name, &) = Object.const_get(name).then { [_1, _1.unchecked] }.each(&)
end
