# frozen_string_literal: true

require_relative "../array/array_helper"
require "json"
require "stringio"

# Compares arrays with what NumPy and SciPy give for the same random data.
class ScienceTest < ArrayTest
  Linalg = SGC::Linalg
  # bin/setup puts the packages here if Python lacks them.
  PYTHON_ENV = {
    "PYTHONPATH" => [*ENV.fetch("PYTHONPATH", nil), File.join(ROOT, "tmp", "python")].join(":"),
    "PYTHONWARNINGS" => "ignore", "PYTHONDONTWRITEBYTECODE" => "1", "OPENBLAS_NUM_THREADS" => "1"
  }.freeze
  TOLERANCES = { bfloat16: 2e-2, float16: 3e-3, float32: 2e-5, complex64: 2e-5, float64: 1e-11,
                 complex128: 1e-11 }.freeze
  WIDE = %i[float32 float64 complex64 complex128].freeze

  def self.python
    @python ||= IO.popen(PYTHON_ENV, ["python3", File.join(__dir__, "oracle.py")], "r+b")
  end

  private

  # The results of a Python expression, in an Array.
  def numpy(expression, **arrays)
    python = ScienceTest.python
    files = arrays.values.map { |array| npy(array.dtype == :bfloat16 ? array.cast(:float32) : array) }
    python.write(JSON.generate([expression, arrays.keys]), "\n", *files.flat_map { [[_1.bytesize].pack("Q<"), _1] })
    count = python.gets
    assert_match(/\A\d+$/, count, "NumPy failed on #{expression}")
    Array.new(count.to_i) { DeviceArray.load_npy(StringIO.new(python.read(python.read(8).unpack1("Q<")))) }
  end

  def npy(array) = StringIO.new("".b).tap { array.save_npy(_1) }.string

  # `actual` is one result or an Array of them. Floats may differ by a share of the greatest, which suits their dtype.
  def assert_numpy(expression, actual, slack = 1, **arrays)
    expected = numpy(expression, **arrays)
    actual = [actual] unless actual.is_a?(Array)
    note = "#{expression} of #{arrays.transform_values(&:to_s)}"
    loosest = arrays.values.filter_map { TOLERANCES[_1.dtype] }.max
    assert_equal expected.size, actual.size, note
    expected.zip(actual) { |want, got| assert_agree(want, got, slack, note, loosest) }
  end

  def assert_agree(expected, actual, slack = 1, note = nil, loosest = nil)
    actual = DeviceArray.from(actual, dtype: (expected.dtype if actual.is_a?(Integer))) unless actual.is_a?(DeviceArray)
    assert_equal expected.shape, actual.shape, note
    want, got = [expected, actual].map { _1.to_a.flatten }
    return assert_equal(want, got, note) unless TOLERANCES.key?(actual.dtype)

    allowed = slack * [TOLERANCES[actual.dtype], *loosest].max * (want.map(&:abs).select(&:finite?).max || 0)
    assert_empty want.zip(got).reject { |x, y| close?(x, y, allowed) }.first(3), note
  end

  def close?(x, y, allowed) = x == y || (nan?(x) && nan?(y)) || (x - y).abs <= allowed
  def nan?(number) = number.rect.any? { _1.to_f.nan? }

  # Random elements, which lie in order, backwards, transposed, with gaps, or after others.
  def sample(*shape, dtype: :float64, range: nil)
    return values(shape, dtype, range) if shape.empty?

    case rng.rand(5)
    when 0 then values(shape, dtype, range)
    when 1 then values(shape, dtype, range).reverse
    when 2 then values(shape.reverse, dtype, range).transpose
    when 3 then values([*shape, 2], dtype, range)[false, 1]
    else values([shape.reduce(:*) + 1], dtype, range)[1..].reshape_view(shape)
    end
  end

  def values(shape, dtype, range)
    range ||= usual_range(dtype)
    draw = -> { dtype.start_with?("complex") ? Complex(rng.rand(range), rng.rand(range)) : rng.rand(range) }
    DeviceArray.from(Array.new(shape.reduce(1, :*)) { draw.call }, dtype:, shape:)
  end

  def usual_range(dtype)
    return -2.0..2.0 if TOLERANCES.key?(dtype)
    return 0..1 if dtype == :bool

    dtype.start_with?("int") ? -9..9 : 0..9
  end

  def with_nans(array) = (sample(*array.shape) > 1.2).where(NAN, array)

  # The CUDA back end on the CPU device is too slow for the sizes that the others take in their stride.
  def size(large, small) = ENV["SGC_ARRAY_BACKEND"] == "cuda" ? small : large
end
