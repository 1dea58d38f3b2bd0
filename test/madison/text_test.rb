# frozen_string_literal: true

require_relative "reference"

class MadisonTextTest < Minitest::Test
  include Reference

  PIECES = (%w[a B ab 7 é É ß ж Ж 中 कि 😀 - _] + ["e\u0301", " ", " ", "\t", "\u00a0"]).freeze

  def test_words_follow_the_definition = check(:words)
  def test_trigrams_follow_the_definition = check(:trigrams)

  def test_an_unknown_token_matches_nothing_but_counts_in_the_norm
    docs = Madison::Matrix.from_texts(%w[Acme Zenith])
    query = docs.vectorize(["Acme Plumbing", "Plumbing"])
    known = Math.log(3 / 2.0) + 1
    result = on_both_engines { |engine| query.top_k(docs, engine:).to_a }
    assert_in_delta known / Math.hypot(known, Math.log(3) + 1), result.dig(0, 0, 1), 1e-6
    assert_empty result[1]
    assert_equal [[], []], query.top_k.to_a
    assert_equal query.scores(docs).to_a, query.vectorize(["Acme Plumbing", "Plumbing"]).scores(docs).to_a
  end

  def test_lists_share_their_weights
    a, b = Array.new(2) { random_texts(15) }
    left, right = Madison::Matrix.from_text_lists(a, b, tokens: :trigrams)
    vectors = tf_idf(a + b, :trigrams)
    assert_scores Scores.new(vectors.first(15), vectors.last(15), :dot), left.scores(right, metric: :dot).to_a
  end

  def test_tokens_match_string_keys
    assert_equal [[[1, 1.0]]], matrix([{ "café" => 2 }]).top_k(Madison::Matrix.from_texts(%w[tea CAFÉ])).to_a
  end

  def test_any_encoding_gives_the_same_tokens
    forms = ["Café", "Cafe\u0301", "Café".encode("UTF-16LE"), "Café".encode("Windows-1252"), "Café".b,
             (+"Café").force_encoding("US-ASCII")]
    assert_equal [[0, 1, 2, 3, 4, 5]], Madison::Matrix.from_texts(forms).groups(min_score: 1)
  end

  def test_results_do_not_depend_on_the_number_of_threads
    program = <<~RUBY
      require "madison"
      rng = Random.new(1)
      texts = Array.new(9000) { Array.new(12) { (50_000**rng.rand).floor }.join(" ") }
      print Madison::Matrix.from_texts(texts).top_k(rows: 0..300, engine: :native).to_a
    RUBY
    assert_equal(*%w[1 5].map { |threads| in_process(program, env: { "MADISON_THREADS" => threads }) })
  end

  def test_bad_texts_are_refused_with_their_row
    assert_raises_with(TypeError, /row 1 is NilClass/) { Madison::Matrix.from_texts(["a", nil]) }
    assert_raises_with(ArgumentError, /row 1 is not valid UTF-8/, /scrub/) { Madison::Matrix.from_texts(["a", "\xff"]) }
    odd = (+"abc").force_encoding("UTF-16LE")
    assert_raises_with(ArgumentError, /row 0 is not valid UTF-16LE/) { Madison::Matrix.from_texts([odd]) }
    assert_raises_with(TypeError, /list of texts/) { Madison::Matrix.from_texts("one text") }
    assert_raises_with(ArgumentError, /:words, :trigrams/) { Madison::Matrix.from_texts([], tokens: :chars) }
    assert_raises_with(Madison::Error, /from_texts/) { matrix([{ a: 1 }]).vectorize(["a"]) }
  end

  private

  def check(tokens)
    texts = random_texts(40)
    vectors = tf_idf(texts, tokens)
    scores = Madison::Matrix.from_texts(texts, tokens:).scores(metric: :dot).to_a
    assert_scores Scores.new(vectors, vectors, :dot), scores
  end

  def random_texts(count) = Array.new(count) { Array.new(rng.rand(12)) { PIECES.sample(random: rng) }.join }

  def tf_idf(texts, tokens)
    counts = texts.map { |text| tokenize(text.unicode_normalize(:nfc).downcase, tokens).tally }
    frequencies = counts.flat_map(&:keys).tally
    counts.map do |row|
      row = row.to_h { |token, count| [token, count * (Math.log((1.0 + texts.size) / (1 + frequencies[token])) + 1)] }
      norm = Math.sqrt(row.values.sum { _1**2 })
      row.transform_values { _1 / norm }
    end
  end

  def tokenize(text, tokens)
    return text.scan(/[\p{L}\p{N}\p{M}]+/) if tokens == :words

    text.scan(/[^[:space:]]+/).flat_map { |word| " #{word} ".chars.each_cons(3).map(&:join) }
  end
end
