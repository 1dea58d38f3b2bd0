# frozen_string_literal: true

# Turns sentences into vectors with all-MiniLM-L6-v2, and says which sentences mean much the same. It is all array
# operations, so it runs with or without a GPU.
#
#   ruby -Ilib examples/embed.rb MODEL_FOLDER [SENTENCE...]
#
# The folder needs config.json, vocab.txt and model.safetensors, which Hugging Face's `hf` command fetches:
#
#   hf download sentence-transformers/all-MiniLM-L6-v2 config.json vocab.txt model.safetensors --local-dir minilm

require "json"
require "rubycu"

# BERT's way of cutting text into the pieces that its vocabulary has.
class WordPiece
  IDEOGRAPHS = "\u3400-\u4DBF\u4E00-\u9FFF\uF900-\uFAFF\u{20000}-\u{2FA1F}"
  ALONE = "!-/:-@\\[-`{-~#{IDEOGRAPHS}".freeze
  WORD = /[#{ALONE}]|\p{P}|(?:(?![#{ALONE}])[^\p{P}[:space:]])+/
  LONGEST_WORD = 100

  def initialize(path)
    @ids = File.readlines(path, chomp: true, encoding: "UTF-8").each_with_index.to_h
  end

  def ids(text, limit)
    plain = text.gsub(/[\p{C}\uFFFD&&[^\t\n\r]]/, "").unicode_normalize(:nfd).gsub(/\p{Mn}/, "").downcase
    pieces = plain.scan(WORD).flat_map { |word| pieces_of(word) || ["[UNK]"] }
    @ids.fetch_values("[CLS]", *pieces.first(limit - 2), "[SEP]")
  end

  private

  # Takes the longest known piece each time.
  def pieces_of(word, prefix = "")
    return [] if word.empty?
    return if word.size > LONGEST_WORD

    length = word.size.downto(1).find { |size| @ids.key?(prefix + word[0, size]) } or return
    rest = pieces_of(word[length..], "##") or return
    [prefix + word[0, length], *rest]
  end
end

# A BERT encoder, whose outputs for a sentence's pieces are averaged.
class SentenceEncoder
  DeviceArray = SGC::CU::DeviceArray
  # The model was trained on no more pieces than these.
  LONGEST_SENTENCE = 256

  def initialize(folder)
    @config = JSON.load_file(File.join(folder, "config.json"))
    @tokenizer = WordPiece.new(File.join(folder, "vocab.txt"))
    @weights = DeviceArray.load_safetensors(File.join(folder, "model.safetensors"))
  end

  # A unit vector for each sentence, as the rows of a float32 array.
  def embed(sentences)
    rows = sentences.map { |sentence| @tokenizer.ids(sentence, LONGEST_SENTENCE) }
    longest = rows.map(&:size).max
    ids = DeviceArray.from(rows.map { |row| row + ([0] * (longest - row.size)) })
    is_piece = DeviceArray.seq(longest, dtype: :int32) < DeviceArray.from(rows.map { |row| [row.size] })

    sums = is_piece[true, true, :new].where(encode(ids, is_piece), 0).sum(axis: 1)
    sums / SGC::Linalg.norm(sums, axis: 1, keepdims: true)
  end

  private

  def encode(ids, is_piece)
    words, places, kinds = %w[word position token_type].map { @weights.fetch("embeddings.#{_1}_embeddings.weight") }
    x = layer_norm(words.take(ids, axis: 0) + places[0...ids.shape[1], true] + kinds[0, true], "embeddings")
    @config.fetch("num_hidden_layers").times do |number|
      layer = "encoder.layer.#{number}"
      x = add_and_norm(x, attention(x, is_piece, "#{layer}.attention.self"), "#{layer}.attention.output")
      x = add_and_norm(x, linear(x, "#{layer}.intermediate.dense").gelu, "#{layer}.output")
    end
    x
  end

  def attention(x, is_piece, name)
    sentences, pieces, = x.shape
    query, key, value = %w[query key value].map do |part|
      linear(x, "#{name}.#{part}").reshape(sentences, pieces, @config.fetch("num_attention_heads"), nil).swapaxes(1, 2)
    end
    scores = query.dot(key.swapaxes(2, 3)) / Math.sqrt(query.shape.last)
    shares = is_piece[true, :new, :new, true].where(scores, -Float::INFINITY).softmax
    shares.dot(value).swapaxes(1, 2).reshape(x.shape)
  end

  def add_and_norm(x, hidden, name) = layer_norm(x + linear(hidden, "#{name}.dense"), name)

  def linear(x, name) = x.dot(@weights.fetch("#{name}.weight").transpose) + @weights.fetch("#{name}.bias")

  def layer_norm(x, name)
    centred = x - x.mean(axis: -1, keepdims: true)
    spread = (centred.square.mean(axis: -1, keepdims: true) + @config.fetch("layer_norm_eps")).sqrt
    (centred / spread * @weights.fetch("#{name}.LayerNorm.weight")) + @weights.fetch("#{name}.LayerNorm.bias")
  end
end

if $PROGRAM_NAME == __FILE__
  folder, *sentences = ARGV.map { |word| word.dup.force_encoding("UTF-8") }
  abort "usage: ruby embed.rb MODEL_FOLDER [SENTENCE...]" unless folder
  if sentences.size < 2
    sentences += ["A man is playing the guitar.", "The markets fell sharply today.", "Someone strums a tune.",
                  "Shares had their worst day this year."]
  end

  vectors = SentenceEncoder.new(folder).embed(sentences)
  similarities = vectors.dot(vectors.transpose)
  similarities.diagonal.fill(-1)
  scores, partners = similarities.top_k(1)
  sentences.each_with_index do |sentence, row|
    puts format("%<score>.2f  %<sentence>s  ~  %<partner>s", score: scores[row], sentence:,
                                                             partner: sentences[partners[row]])
  end
end
