# frozen_string_literal: true

require_relative "reference"

# Madison among threads, interrupts, forks and the garbage collector.
class MadisonProcessTest < Minitest::Test
  include Reference

  # No two rows are the same, yet each ties with every other, so nothing can be pruned: 4e10 pairs.
  def self.endless = @endless ||= Madison::Matrix.from_vectors(Array.new(200_000) { { a: 1, b: 1, c: 1, _1 => 1 } })
  def endless = self.class.endless
  def small = @small ||= matrix(random_vectors(20, keys: 10, length: 1..4) { rng.rand })

  # A GPU is left to finish its launch, but the CPU device would take minutes to.
  def engines = gpu? ? ENGINES : [:native]

  def test_a_timeout_ends_a_search_while_other_threads_run
    rows = endless
    engines.product([-> { rows.top_k(engine: _1) }, -> { rows.groups(min_score: 0.5, engine: _1) }]) do |engine, run|
      began = now
      assert_raises(Timeout::Error) { Timeout.timeout(0.1) { run.call(engine) } }
      assert_operator now - began, :<, 2
    end
    on_both_engines { |engine| small.top_k(engine:) }
  end

  def test_progress_rises_and_may_end_the_search
    engines.each do |engine|
      seen = []
      endless.top_k(engine:) { |*report| break if seen.push(report).size == 3 }
      assert_equal seen.sort, seen
      assert_equal [200_000], seen.map(&:last).uniq
    end
  end

  def test_progress_ends_at_the_total
    ENGINES.each do |engine|
      ends = []
      progress = ->(done, total) { ends << done if done == total }
      small.top_k(rows: 5.., engine:, &progress)
      small.scores(engine:, &progress)
      small.groups(min_score: 0.5, engine:, &progress)
      small.pairs(min_score: 0.5, engine:, progress:).to_a
      assert_equal [15, 20, 20, 20], ends
    end
  end

  def test_pairs_stream
    engines.each do |engine|
      assert_equal [[0, 1, 0.75], [0, 2, 0.75]], endless.pairs(min_score: 0.5, engine:, memory: 64 << 20).first(2)
    end
  end

  def test_threads_can_share_a_matrix
    rows = small
    results = (ENGINES * 2).map { |engine| Thread.new { rows.top_k(engine:).to_a } }.map(&:value)
    assert_equal [rows.top_k.to_a], results.uniq
  end

  def test_results_survive_the_collector
    found = with_gc_stress do
      docs = Madison::Matrix.from_texts(["a b", "b a", "c"])
      [docs.vectorize(["c"]).top_k(docs).to_a, docs.pairs(min_score: 1).to_a, docs.groups(min_score: 1)]
    end
    assert_equal [[[[2, 1.0]]], [[0, 1, 1.0]], [[0, 1]]], found
  end

  def test_the_native_engine_works_in_a_forked_child
    assert_equal "true", in_process(<<~RUBY)
      require "madison"
      docs = Madison::Matrix.from_texts(Array.new(500) { "word\#{_1 % 7} other\#{_1 % 11}" })
      expected = docs.top_k(rows: 0..9, engine: :cuda).to_a
      docs.top_k(engine: :native)
      Process.wait(fork { print docs.top_k(engine: :native).first(10) == expected })
    RUBY
  end

  def test_a_reset_device_is_given_the_index_again
    assert_equal "true", in_process(<<~RUBY)
      require "madison"
      docs = Madison::Matrix.from_texts(["a b", "b c", "c d"])
      before = docs.top_k(engine: :cuda)
      SGC::CU::CUDevice.get(0).reset
      print docs.top_k(engine: :cuda) == before
    RUBY
  end

  def test_a_corpus_larger_than_the_device_completes_within_a_budget
    cpu_only "its memory can be made small"
    out = in_process(<<~RUBY, env: { "SGC_CPU_MEMORY" => (1 << 20).to_s })
      require "madison"
      docs = Madison::Matrix.from_texts(Array.new(30_000) { "a\#{_1 % 71} b\#{_1 % 113} c\#{_1 % 997}" })
      begin
        docs.top_k(rows: 0..3, engine: :cuda)
      rescue SGC::CU::CUOutOfMemoryError => e
        puts e.message
      end
      p docs.top_k(rows: 0..3, engine: :cuda, memory: 1 << 20) == docs.top_k(rows: 0..3, engine: :native)
    RUBY
    assert_match(/smaller memory:\ntrue\n\z/, out)
  end

  def test_exit_during_a_search_is_silent
    _, err, status = run_ruby("-e", <<~RUBY)
      require "madison"
      docs = Madison::Matrix.from_vectors(Array.new(200_000) { { a: 1, b: 1, _1 => 1 } })
      Thread.new { docs.top_k }
      sleep 0.2
      exit 3
    RUBY
    assert_equal ["", 3], [err, status.exitstatus]
  end
end
