# frozen_string_literal: true

require_relative "corpora"
require_relative "reference"

# The fixtures have scikit-learn's float64 answer for 200 rows of each WordNet corpus: the row's number, then its ten
# best cosines against the whole corpus.
class MadisonCorpusTest < Minitest::Test
  include Reference

  def test_glosses_agree_with_scikit_learn = check(:glosses)
  def test_lemmas_agree_with_scikit_learn = check(:lemmas)

  def test_pruning_loses_nothing_on_real_text
    docs = corpus(:glosses)
    rows = rng.rand(docs.count - 8).then { _1..(_1 + 7) }
    best = docs.scores(rows:, engine: :native).to_a.each_slice(docs.count).map do |scores|
      scores.each_with_index.select { |score, _| score > 0.03 }.min_by(100) { |score, j| [-score, j] }.map(&:reverse)
    end
    assert_equal(best, on_both_engines { docs.top_k(docs, k: 100, min_score: 0.03, rows:, engine: _1).to_a })
  end

  def test_the_engines_agree_on_whole_corpora_in_any_budget
    gpu_only "the CPU device would take minutes"
    Corpora::TOKENS.each_key do |name|
      next unless File.exist?(Corpora.path(name))

      docs = corpus(name)
      expected = on_both_engines { |engine| docs.top_k(k: 100, engine:) }
      assert_equal expected, docs.top_k(k: 100, memory: 16 << 20)
      pairs = on_both_engines { |engine| docs.pairs(min_score: 0.7, engine:).to_a }
      assert_equal pairs.size, docs.pairs(min_score: 0.7, memory: 4 << 20).count
      on_both_engines { |engine| docs.top_k(k: 1000, rows: 0...500, engine:) }
      on_both_engines { |engine| docs.scores(rows: 0...200, engine:).to_binary.each_line.to_a }
    end
  end

  private

  def corpus(name) = Madison::Matrix.from_texts(Corpora.texts(name), tokens: Corpora::TOKENS.fetch(name))

  def check(name)
    docs = corpus(name)
    whole = on_both_engines { |engine| docs.top_k(docs, engine:) } if gpu?
    File.foreach(fixture("madison", "#{name}-top10.tsv")) do |line|
      row, *expected = line.split.map { Float(_1) }
      row = row.to_i
      found = (whole || on_both_engines { |engine| docs.top_k(docs, rows: row..row, engine:) })[row].map(&:last)
      assert_equal expected.count(&:positive?), found.size
      found.zip(expected) { |got, want| assert_in_delta want, got, 2e-6, "row #{row}" }
    end
  end
end
