# frozen_string_literal: true

require "test_helper"
require "madison/matrix"

# Madison::Comparable: the printed comparison, its steps, and the original kernels.
class MadisonCompareToTest < Minitest::Test
  include SGC::Cuda

  Matrix = Madison::Matrix

  def matrix(vectors, dimension, type = :float) = vectors.inject(Matrix.new(type, vectors.size, dimension), :<<)
  def printed(&) = capture_io(&).first
  def line(i, j, score) = format("%<i>d\t %<j>d\t %<score>.3f\n", i:, j:, score:)

  # Quarters, so that 32-bit sums are exact in any order.
  def vectors(count, dimension, keys: 12)
    Array.new(count) { Array.new(rng.rand(0..dimension)) { ["k#{rng.rand(keys)}", rng.rand(-4..40) / 4.0] }.to_h }
  end

  def score(a, b)
    sum = a.sum { |key, value| value * b.fetch(key, 0) }
    sum.negative? ? Float::NAN : [Math.sqrt(sum)].pack("f").unpack1("f")
  end

  def tile(a, b, rows, columns) = rows.to_a.product(columns.to_a).map { |i, j| line(i, j, score(a[i], b[j])) }.join

  def test_the_documented_example
    a = matrix([{ a: 1, b: 2 }], 2)

    assert_output("0\t 0\t 4.000\n", "\n> The leftovers\n>> with the leftovers\n0 .. 0 x 0 .. 0\n") do
      assert_nil a.compare_to(matrix([{ b: 8, c: 5 }], 2))
    end
  end

  def test_every_pair_is_printed_tile_by_tile
    [[1, 1], [17, 259], [258, 33], [257, 257], [0, 5], [5, 0]].each do |counts|
      a, b = counts.map { vectors(_1, 5) }
      bands = counts.map { (0..._1).each_slice(256).to_a }
      expected = bands[0].product(bands[1]).map { tile(a, b, *_1) }.join

      assert expected == printed { matrix(a, 5).compare_to(matrix(b, 5)) }, "for #{counts}"
    end
  end

  def test_dense_rows_and_padded_buffers
    a = Array.new(19) { (0..6).to_h { [_1, rng.rand(1..9)] } }

    %i[float int long].each do |type|
      assert_equal tile(a, a, 0...19, 0...19), (printed { matrix(a, 7, type).tap(&:keys).compare_to(matrix(a, 7)) })
    end
  end

  def test_bands_are_announced
    _, log = capture_io { Matrix.new(:float, 256 + 240, 1).compare_to(Matrix.new(:float, 256 + 241, 1)) }

    assert_equal <<~LOG, log

      > Cluster #0
      >> with Cluster #0
      0 .. 255 x 0 .. 255
      >> with Cluster #1
      0 .. 255 x 256 .. 496

      > The leftovers
      >> with Cluster #0
      256 .. 495 x 0 .. 255
      >> with Cluster #1
      256 .. 495 x 256 .. 496
    LOG
  end

  def test_repeated_keys_negative_sums_and_small_scores_beside_large_values
    a = matrix([{ 1 => 1, 2 => 3 }, { 1 => -1 }, { 0 => 1e15, 1 => 0.25 }], 2)
    b = matrix([{ 1 => 4, 2 => 5 }], 2)
    a.keys[1] = b.keys[1] = 1

    assert_equal "0\t 0\t 6.000\n1\t 0\t NaN\n2\t 0\t 1.500\n", (printed { a.compare_to(b) })
  end

  def test_dimensions_must_agree_where_the_user_chose_them
    assert_raises_with(RuntimeError, /2 and 3/) { matrix([], 2).compare_to(matrix([], 3)) }
    assert_raises(TypeError) { matrix([], 2).compare_to([]) }
    assert_equal "0\t 0\t 2.000\n", (printed { Matrix.from_vectors([{ a: 1 }]).compare_to(matrix([{ a: 4 }], 3)) })
  end

  def test_one_tile
    a = vectors(300, 3)
    m = matrix(a, 3)

    assert_output(tile(a, a, 256...300, 0...32), "256 .. 299 x 0 .. 31\n") { m.compare_cluster_with(m, 1, 0, 16, 2) }
    assert_silent { m.compare_cluster_with(m, 2, 0, 1, 1) }
    assert_raises(ArgumentError) { m.compare_cluster_with(m, 0, 0, 17, 1) }
    assert_raises(ArgumentError) { m.compare_cluster_with(m, -1, 0, 1, 1) }
  end

  def test_log_writes_even_when_warnings_are_off
    verbose = $VERBOSE
    $VERBOSE = nil
    assert_output("", "hello\n") { Matrix.log("hello") }
  ensure
    $VERBOSE = verbose
  end

  def test_output_scores_prints_floats_as_ruby_does
    edges = [0, -0.0, 0.0625, 0.1875, 0.0005, 0.9995, 9.9996, 99.9999, 999_999.94, 1e6, 3e38, -2.5, 1e-40]
    edges += [Float::NAN, Float::INFINITY, -Float::INFINITY]
    floats = edges + Array.new(70_000 - edges.size) { rng.rand * (10**rng.rand(-4..7)) }
    scores = Buffer.new(:float, floats.size)
    floats.each_with_index { |float, i| scores[i] = float }
    expected = scores.to_a.each_with_index.map { |score, n| line((2**40) + (n / 100), 95 + (n % 100), score) }

    assert_empty expected - printed { Matrix.output_scores(700, 100, 2**40, 95, scores) }.lines
  end

  def test_output_scores_of_one_number_and_of_integers
    assert_output("3\t 7\t 0.500\n3\t 8\t 0.500\n") { Matrix.output_scores(1, 2, 3, 7, 0.5) }
    integers = Buffer.new(:int, 2).tap { _1[0] = (2**24) + 1 }
    assert_output("0\t 0\t 16777217.000\n") { Matrix.output_scores(1, 1, 0, 0, integers) }
    assert_raises(IndexError) { Matrix.output_scores(2, 2, 0, 0, Buffer.new(:float, 3)) }
    assert_raises(TypeError) { Matrix.output_scores(1, 1, 0, 0, "1") }
  end

  def test_a_subclass_can_take_the_scores
    taken = []
    quiet = Class.new(Matrix) do
      define_singleton_method(:log) { |_message| nil }
      define_singleton_method(:output_scores) { |*tile, scores| taken << [*tile, scores.to_a] }
    end

    assert_silent { (quiet.new(:float, 2, 1) << { a: 3 }).compare_to(matrix([{ a: 3 }], 1)) }
    assert_equal [[2, 1, 0, 0, [3, 0]]], taken
  end

  def test_comparable_works_alone_in_any_class
    assert_equal "0\t 0\t 3.000\n", in_process(<<~RUBY)
      require "madison/comparable"
      Own = Class.new { attr_accessor :count, :vectors_dimension, :keys, :values; include Madison::Comparable }
      own = Own.new
      own.count = own.vectors_dimension = 1
      own.keys, own.values = %i[int float].map { |type| SGC::Memory::Buffer.new(type, 1).tap { _1[0] = 3 } }
      own.compare_to(own)
    RUBY
  end

  def test_output_is_streamed_in_constant_memory
    growth = in_process(<<~RUBY)
      require "madison/matrix"
      peak = -> { File.read("/proc/self/status")[/VmHWM:\\s*(\\d+)/, 1].to_i >> 10 }
      $stdout = $stderr = File.open(File::NULL, "w")
      m = Madison::Matrix.new(:float, 5000, 1)
      before = peak.call
      m.compare_to(m)
      STDOUT.print peak.call - before
    RUBY

    assert_operator Integer(growth), :<, 150, "MiB, for 400 MiB of output"
  end

  def on_device(buffer)
    bytes = buffer.size * buffer.element_size
    CudaDeviceMemory.malloc(bytes).tap { CudaMemory.memcpy_htod(_1, buffer, bytes) }
  end

  # Launches a kernel of the matrix's library, and gives the floats behind the last buffer.
  def launch(matrix, kernel, grid, block, buffers, number)
    pointers = buffers.map { on_device(_1) }
    CudaFunction.load_lib_file(matrix.prepare_kernel_lib)
    CudaFunction.configure(Dim3.new(grid, 1, 1), Dim3.new(block, 1, 1))
    CudaFunction.setup(*pointers, number)
    CudaFunction.new(kernel).launch
    buffers.last.tap { CudaMemory.memcpy_dtoh(_1, pointers.last, 4 * _1.size) }.to_a
  ensure
    pointers&.each { CudaDeviceMemory.free(_1) }
    CudaFunction.unload_all_libs
  end

  def test_parallel_score_for_two_dimensions_in_one_process
    [3, 8].each do |dimension|
      left, right = [32, 21].map { vectors(_1, dimension) }
      a, b = [left, right].map { matrix(_1, dimension) }
      scores = launch(a, "ParallelScore", 2, 16, [a.values, b.values, a.keys, b.keys, Buffer.new(:float, 32 * 21)], 21)

      assert_equal left.product(right).map { score(*_1).to_s }, scores.map(&:to_s)
    end
  end

  def test_mat_populate
    ramp = launch(Matrix.new(:float, 1, 5), "MatPopulate", 7, 5, [Buffer.new(:float, 35)], 7)

    assert_equal Array.new(35) { _1 / 35.0 }.pack("f*").unpack("f*"), ramp
  end

  def test_the_kernel_library_is_a_temporary_file
    path = in_process('require "madison/matrix"; print Madison::Matrix.new(:float, 1, 4).prepare_kernel_lib')

    assert_equal Dir.tmpdir, File.dirname(path)
    refute_path_exists path
  end
end
