# frozen_string_literal: true

require_relative "reference"

# Where a search runs, and the short cuts that must not change its results.
class MadisonEnginesTest < Minitest::Test
  include Reference

  def test_several_devices_share_a_search
    env = { "SGC_DEVICE" => "cpu", "SGC_CPU_DEVICES" => "3" }
    assert_equal "[true, true, true, true] [true, true, true]", in_process(<<~RUBY, env:)
      require "madison"
      texts = Madison::Matrix.from_texts(Array.new(61) { "a\#{_1 % 7} b\#{_1 % 11} c\#{_1 % 2}" })
      dense = Madison::Matrix.from_dense(Array.new(30) { [Math.sin(_1), Math.cos(_1 * 3), 0.2] })
      free = -> { Array.new(3) { SGC::Cuda::CudaDevice.current = _1; SGC::CU::CUMemory.mem_info[:free] } }
      before = free.call
      same = [texts, dense].product([:all, [2, SGC::CU::CUDevice.get(1)]]).map do |rows, devices|
        [{ devices: }, { engine: :native }].map do |on|
          [rows.top_k(k: 3, **on).to_a, rows.pairs(min_score: 0.4, **on).to_a, rows.groups(min_score: 0.7, **on)]
        end.reduce(:==)
      end
      print same, " ", free.call.zip(before).map { _1 < _2 }
    RUBY
  end

  def test_bad_devices_are_refused
    rows = matrix([{ a: 1 }])
    assert_raises(SGC::CU::CUInvalidDeviceError) { rows.top_k(devices: [99]) }
    assert_raises_with(ArgumentError, /at least one/) { rows.top_k(devices: []) }
    assert_raises_with(ArgumentError, /:native/) { rows.top_k(devices: [0], engine: :native) }
    assert_raises_with(TypeError, /\[0, 1\]/) { rows.top_k(devices: 2) }
  end

  def test_a_small_search_starts_no_device_and_a_large_one_does
    gpu_only "only a GPU is ever chosen"
    assert_equal "false true", in_process(<<~RUBY, env: { "MADISON_THREADS" => "1" })
      require "madison"
      started = -> { File.read("/proc/self/maps").include?("/dev/nvidia") }
      Madison::Matrix.from_texts(Array.new(500) { "a\#{_1 % 7} b\#{_1 % 11}" }).top_k
      print started.call, " "
      Madison::Matrix.from_texts(Array.new(200_000) { "a\#{_1 % 7} b\#{_1 % 113} c\#{_1 % 997}" }).top_k
      print started.call
    RUBY
  end

  def test_tiles_of_each_size_give_the_same_results
    rows = matrix(random_vectors(9000, keys: 5000, length: 0..9) { rng.rand(-0.2..1.0) })
    answers = ->(**on) { [rows.top_k(rows: 4090..4099, **on), rows.pairs(min_score: 0.7, rows: 4090..4099, **on).to_a] }
    [48, 64, 100].each { assert_equal answers.call(engine: :native), answers.call(engine: :cuda, card: [0, _1 << 10]) }
  end

  def test_copies_change_no_result
    distinct = random_vectors(5, keys: 4, length: 0..3) { rng.rand(1..3) }
    vectors = Array.new(200) { distinct.sample(random: rng) }
    [matrix(vectors), Madison::Matrix.from_dense(vectors.map { |row| (1..4).map { row.fetch(_1, 0) } })].each do |rows|
      scores = rows.scores(engine: :native).to_a.each_slice(200).map { |row| row.each_index.zip(row) }
      expected = scores.each_with_index.map do |row, i|
        row.select { |j, score| j != i && score.positive? }.min_by(3) { |j, score| [-score, j] }
      end
      assert_equal(expected, on_both_engines { rows.top_k(k: 3, engine: _1).to_a })
      [0.., 50..90].each do |range|
        pairs = rows.pairs(min_score: 0.9, rows: range, engine: :native)
        assert_equal(connected(pairs), on_both_engines { rows.groups(min_score: 0.9, rows: range, engine: _1) })
      end
    end
  end

  # Comparing each with each would take 2e10 scores.
  def test_many_identical_rows
    rows = Madison::Matrix.from_texts(["not available"] * 200_000)
    (gpu? ? ENGINES : [:native]).each do |engine|
      assert_equal [(0...200_000).to_a], rows.groups(min_score: 0.9, engine:)
      assert_equal [[[1, 1.0], [2, 1.0]], [[0, 1.0], [1, 1.0]]], rows.top_k(k: 2, engine:).then { [_1[0], _1[-1]] }
    end
  end

  private

  def connected(pairs)
    groups = pairs.reduce([]) do |known, (i, j)|
      touching, apart = known.partition { _1.include?(i) || _1.include?(j) }
      apart << (touching.flatten | [i, j])
    end
    groups.map(&:sort).sort
  end
end
