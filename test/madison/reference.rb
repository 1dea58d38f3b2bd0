# frozen_string_literal: true

require "test_helper"
require "madison"

# Every row against every row in plain Ruby doubles, and assertions that hold Madison to that.
module Reference
  ENGINES = %i[native cuda].freeze
  TOLERANCE = 1e-5

  # Scores of lists of Hashes, and how far from each a result may be.
  class Scores
    attr_reader :exact, :slack

    def initialize(queries, corpus, metric)
      scaled = [queries, corpus].map { |rows| metric == :cosine ? rows.map { unit(_1) } : rows }
      @exact = table(*scaled) { |a, b| dot(a, b) }
      @slack = table(*scaled.map { |rows| rows.map { norm(_1) } }) { |a, b| TOLERANCE * a * b }
    end

    def table(left, right) = left.map { |a| right.map { |b| yield a, b } }
    def unit(row) = norm(row).then { |norm| row.transform_values { _1 / norm } }
    def dot(a, b) = a.size > b.size ? dot(b, a) : a.sum(0.0) { |key, value| value.to_f * b.fetch(key, 0) }
    def norm(row) = Math.sqrt(dot(row, row))
  end

  def matrix(vectors) = Madison::Matrix.from_vectors(vectors)

  # Low keys are far commoner than high ones, as words are.
  def random_vectors(rows, keys:, length:, &value)
    Array.new(rows) { Array.new(rng.rand(length)) { [(keys**rng.rand).floor, value.call] }.to_h }
  end

  # Checks a list of `[j, score]` for query `i`: right scores, and nothing left out that clearly beats `bar`.
  def assert_list(reference, i, list, allowed, bar)
    exact = reference.exact[i]
    slack = reference.slack[i]
    wrong = list.reject { |j, score| score.positive? && (score - exact[j]).abs <= slack[j] }
    assert_empty wrong, "row #{i} has wrong scores"
    found = list.map(&:first)
    assert_equal found, found & allowed, "row #{i} repeats a row, or has one that it should not"
    assert_empty (allowed - found).select { |j| exact[j] - slack[j] > bar }, "row #{i} misses rows"
  end

  def assert_top_k(reference, result, k, within:, min_score: nil)
    assert_equal reference.exact.size, result.size
    result.each_with_index do |list, i|
      assert_operator list.size, :<=, k
      assert_equal list.sort_by { |j, score| [-score, j] }, list
      assert_empty(list.reject { |j, score| score + reference.slack[i][j] >= min_score }) if min_score
      allowed = reference.exact[i].each_index.to_a - (within ? [i] : [])
      assert_list(reference, i, list, allowed, list.size == k ? list.last.last : min_score || 0)
    end
  end

  def assert_pairs(reference, pairs, min_score, within:)
    assert_equal pairs.sort, pairs
    assert_empty(pairs.reject { |i, j, score| score + reference.slack[i][j] >= min_score })
    lists = pairs.group_by(&:first)
    reference.exact.each_with_index do |exact, i|
      allowed = ((within ? i + 1 : 0)...exact.size).to_a
      assert_list(reference, i, lists.fetch(i, []).map { _1.drop(1) }, allowed, min_score)
    end
  end

  def assert_scores(reference, scores)
    exact = reference.exact.flatten
    assert_equal exact.size, scores.size
    assert_empty(scores.zip(exact, reference.slack.flatten).reject { |got, want, slack| (got - want).abs <= slack })
  end

  # Gives the block's result, which must be the same on both engines.
  def on_both_engines(&)
    native, cuda = ENGINES.map(&)
    assert native == cuda, -> { "the engines differ at #{native.zip(cuda).find { |a, b| a != b }.inspect[0, 500]}" }
    native
  end
end
