# frozen_string_literal: true

require_relative "png_reader"
require_relative "science_helper"
require_relative "../../examples/embed"

class ScienceExamplesTest < ScienceTest
  # bin/setup puts it there.
  MINILM = ENV.fetch("MINILM") { File.join(ROOT, "tmp", "all-MiniLM-L6-v2") }
  SENTENCES = [
    "The quick brown fox doesn't jump over 1,024 lazy dogs!", "", "Crème brûlée à Zürich — naïve?\u00A0«Oui».",
    "東京タワー is tall\t\u200Band\nunaffable 😀 $5+x^2", "a" * 101
  ].freeze

  def setup = @folder = Dir.mktmpdir
  def teardown = FileUtils.remove_entry(@folder)

  def test_pca_agrees_with_the_singular_values
    table = sample(53, 7) * counting(7)
    table.save_npy(path = File.join(@folder, "table.npy"))
    shares = "(s := np.linalg.svd(a - a.mean(0))[1] ** 2) / s.sum()"
    expected, = numpy("100 * np.append((p := #{shares})[:4], p[4:].sum() ** 0.5)", a: table)
    assert_all_close expected, example("pca", path, "4").scan(/[\d.]+(?=%)/).map(&:to_f), 1e-3
  end

  def test_the_filter_writes_the_picture_that_a_gaussian_blur_gives
    picture = sample(23, 37, dtype: :float32)
    picture.save_npy(path = File.join(@folder, "picture.npy"))
    example("fft_filter", output = File.join(@folder, "out.png"), path)
    blurred = "(b := ndimage.gaussian_filter(a, 1 / (2 * np.pi * 0.06), mode='wrap', truncate=8))"
    expected, = numpy("np.clip((np.hstack([a, #{blurred}]) - b.min()) / np.ptp(b) * 255, 0, 255)", a: picture)
    assert_operator (expected - PngReader.rows(output)).abs.max, :<, 0.51
  end

  def test_the_examples_run_with_no_arguments
    skip "too slow for the CUDA back end on the CPU device" if size(false, true)

    assert_operator example("pca").scan(/[\d.]+(?=% of)/).sum(&:to_f), :>, 99
    assert_in_delta 1, Float(example("fft_filter")[/deviation of (\S+)/, 1]), 0.05
    assert_equal 300, PngReader.rows(File.join(@folder, "filtered.png")).size
  end

  def test_the_table_for_users_of_numpy_is_right
    page = File.read(File.join(ROOT, "docs", "arrays.md"), encoding: "UTF-8")
    rows = page[/^## Coming from NumPy.*/m].scan(/^\| `(.+?)` \| `(.+?)` \|/)
    a = sample(3, 3)
    b = sample(3, 3)
    v = sample(5)
    refute_empty rows
    rows.each { |python, ruby| assert_numpy python, [binding.eval(ruby)], a:, b:, v: } # rubocop:disable Security/Eval
  end

  def test_a_small_random_encoder_agrees_with_numpy
    write_model(hidden: 12, heads: 3, wide: 20)
    assert_embeds_as_numpy @folder, SENTENCES.first(3)
  end

  def test_minilm_agrees_with_numpy
    needs_minilm
    assert_embeds_as_numpy MINILM, [*SENTENCES, "again and " * 200]
  end

  def test_minilm_pairs_the_sentences_that_mean_the_same
    needs_minilm
    assert_match(/guitar.*~.*strums.*\n.*markets.*~.*Shares/, example("embed", MINILM))
  end

  def test_minilm_feeds_an_index
    needs_minilm
    File.write(path = File.join(@folder, "lines.txt"), "Shares fell sharply.\n\nA man plays the guitar.\nIt rained.\n")
    assert_match(/\A\S+  A man plays/, example("semantic_search", MINILM, path, "Who makes music?"))
    assert_match(/\A\S+  Shares/, example("semantic_search", MINILM, path, "stock market crash"))
  end

  private

  def needs_minilm
    skip "too slow for the CUDA back end on the CPU device" if size(false, true)
    skip "needs all-MiniLM-L6-v2, which bin/setup fetches" unless File.exist?(File.join(MINILM, "model.safetensors"))
  end

  def example(name, *arguments)
    out, err, status = run_ruby(File.join(ROOT, "examples", "#{name}.rb"), *arguments, chdir: @folder)
    assert_predicate status, :success?, err
    out
  end

  def assert_embeds_as_numpy(folder, sentences)
    expected, = numpy("bert.embed(*#{JSON.generate([folder, sentences])})")
    actual = SentenceEncoder.new(folder).embed(sentences)
    assert_equal [expected.shape, :float32], [actual.shape, actual.dtype]
    assert_all_close expected, actual, 1e-5
  end

  def write_model(hidden:, heads:, wide:)
    letters = [*"a".."y"]
    vocabulary = %w[[PAD] [UNK] [CLS] [SEP] the quick brown fox jump over ! ,] + letters + letters.map { "###{_1}" }
    File.write(File.join(@folder, "vocab.txt"), vocabulary.join("\n"))
    config = { num_hidden_layers: 1, num_attention_heads: heads, layer_norm_eps: 1e-12 }
    File.write(File.join(@folder, "config.json"), JSON.generate(config))

    tables = { word: vocabulary.size, position: 64, token_type: 2 }
    weights = tables.to_h { |name, rows| ["embeddings.#{name}_embeddings.weight", floats(rows, hidden)] }
    layers = %w[self.query self.key self.value output.dense].to_h { ["attention.#{_1}", [hidden, hidden]] }
    layers.update("intermediate.dense" => [wide, hidden], "output.dense" => [hidden, wide],
                  "attention.output.LayerNorm" => [hidden], "output.LayerNorm" => [hidden])
    layers.transform_keys { "encoder.layer.0.#{_1}" }.merge("embeddings.LayerNorm" => [hidden]).each do |name, shape|
      weights.update("#{name}.weight" => floats(*shape) / 3, "#{name}.bias" => floats(shape.first))
    end
    DeviceArray.save_safetensors(File.join(@folder, "model.safetensors"), weights)
  end
end
