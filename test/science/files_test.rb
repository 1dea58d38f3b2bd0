# frozen_string_literal: true

require_relative "png_reader"
require_relative "science_helper"

class FilesTest < ScienceTest
  def setup = @folder = Dir.mktmpdir
  def teardown = FileUtils.rm_rf(@folder)

  def test_npz_to_and_from_numpy
    arrays = every_dtype.except("bfloat16")
    [true, false].each do |compress|
      DeviceArray.save_npz(path, arrays, compress:)
      copy = "np.savez#{if compress
                          "_compressed"
                        end}('#{path("copy")}', **{k: v.T.copy().T for k, v in np.load('#{path}').items()})"
      assert_numpy "#{copy} or list(np.load('#{path}').values())", arrays.values, 0
      assert_same_arrays arrays, DeviceArray.load_npz(path("copy.npz"))
    end
  end

  def test_safetensors_are_laid_out_as_the_format_says
    arrays = every_dtype.except("complex128")
    DeviceArray.save_safetensors(path, arrays, metadata: { format: "pt" })
    bytes = File.binread(path)
    length = bytes.unpack1("Q<")
    header = JSON.parse(bytes[8, length].force_encoding("UTF-8"))
    assert_equal [{ "format" => "pt" }, "BF16", "C64", 0],
                 [header["__metadata__"], header.dig("bfloat16", "dtype"), header.dig("complex64", "dtype"), length % 8]
    arrays.each do |name, array|
      start, stop = header[name]["data_offsets"]
      assert_equal [array.shape, array.to_binary], [header[name]["shape"], bytes[8 + length + start, stop - start]]
    end
    assert_same_arrays arrays.sort.to_h, DeviceArray.load_safetensors(path).sort.to_h
  end

  def test_names_may_be_keywords_and_bfloat16_survives_every_format
    a = sample(3, dtype: :bfloat16)
    { save_npz: :load_npz, save_safetensors: :load_safetensors }.each do |save, load|
      DeviceArray.send(save, path, weights: a)
      assert_same_arrays({ "weights" => a }, DeviceArray.send(load, path))
    end
    assert_same_arrays every_dtype, Marshal.load(Marshal.dump(every_dtype))
  end

  def test_several_arrays_in_one_stream_of_any_encoding
    arrays = [sample(2, 3), sample(0), array([255, 10, 13], :uint8), sample(2, dtype: :complex64)]
    [{}, { encoding: "UTF-8" }, { encoding: "ISO-8859-1:UTF-8" },
     { encoding: "UTF-16LE", binmode: true }].each do |options|
      File.open(path, "w", **options) { |file| arrays.each { _1.save_npy(file) } }
      assert_equal arrays.sum("".b) { npy(_1) }, File.binread(path)
      File.open(path, "r", **options) { |file| assert_equal arrays, all_in(file) }
    end
    assert_equal arrays, all_in(StringIO.new(+"").tap { |io| arrays.each { _1.save_npy(io) } }.tap(&:rewind))
    assert_equal arrays, IO.popen(["cat", path]) { all_in(_1) }
  end

  def test_a_huge_claim_is_refused_at_once
    claim = npy(sample(2, 3)).sub("(2, 3), }#{" " * 12}", "(#{10**13}, 3), }".ljust(21))
    File.binwrite(path, claim)
    assert_raises_with(ArgumentError, /truncated/, /#{path}/) { DeviceArray.load_npy(path) }
    assert_raises_with(ArgumentError, /the device has/) { IO.popen(["cat", path]) { DeviceArray.load_npy(_1) } }
    numpy("__import__('zipfile').ZipFile('#{path("z")}', 'w', 8).write('#{path}', 'x.npy') or ()")
    assert_raises_with(ArgumentError, /"x.npy".*truncated/) { DeviceArray.load_npz(path("z")) }
    write_safetensors({ x: { dtype: "F32", shape: [2**40], data_offsets: [0, 2**42] } }, "abcd")
    assert_raises_with(ArgumentError, /truncated, with 4 bytes/) { DeviceArray.load_safetensors(path) }
  end

  def test_other_files_are_named_for_what_they_are
    { "" => /truncated/, "version https://git-lfs" => /git lfs pull/,
      "PK\3\4 and so on" => /zip/ }.each do |bytes, message|
      File.binwrite(path, bytes)
      assert_raises_with(ArgumentError, message) { DeviceArray.load_safetensors(path) }
      assert_raises_with(ArgumentError, /not a usable \.npz/) { DeviceArray.load_npz(path) }
    end
    write_safetensors({ x: { dtype: "F8_E4M3", shape: [1], data_offsets: [0, 1] } }, "a")
    assert_raises_with(ArgumentError, /"x".*F8_E4M3/) { DeviceArray.load_safetensors(path) }
    %i[load_npz load_safetensors].each do |load|
      assert_raises(Errno::ENOENT) do
        DeviceArray.send(load, path("absent"))
      end
    end
  end

  def test_random_damage_raises_or_loads
    arrays = { "a" => counting(9), "b" => sample(2, 2) }
    [[:npz, { compress: true }], [:npz, {}], [:safetensors, {}]].each do |format, options|
      DeviceArray.send(:"save_#{format}", path, arrays, **options)
      whole = File.binread(path)
      outcomes = Array.new(400) do
        damaged = whole.dup.tap { _1.setbyte(rng.rand(_1.size), rng.rand(256)) }
        File.binwrite(path, rng.rand < 0.2 ? whole[0, rng.rand(whole.size)] : damaged)
        loaded = DeviceArray.send(:"load_#{format}", path)
        assert_empty loaded.values.map(&:to_a) - arrays.values.map(&:to_a) if format == :npz
        loaded.class
      rescue ArgumentError => e
        e.class
      end
      assert_equal [ArgumentError, Hash], outcomes.uniq.sort_by(&:name)
    end
  end

  def test_a_failed_save_leaves_the_old_file
    File.write(path, "old")
    gone = sample(2).tap(&:free)
    %i[save_npz save_safetensors].each do |save|
      assert_raises(CUInvalidHandleError) { DeviceArray.send(save, path, a: sample(2), b: gone) }
      assert_raises_with(ArgumentError, /twice/) { DeviceArray.send(save, path, { "a" => [1], a: [2] }) }
    end
    assert_raises_with(TypeError, /complex128.*save_npz/) { DeviceArray.save_safetensors(path, z: [1i]) }
    assert_equal [["file"], "old"], [Dir.children(@folder), File.read(path)]
  end

  def test_pictures
    assert_equal [[0, 51, 255], [0, 255, 0]], picture(array([[-1, 0, 4], [NAN, INF, -INF]]))
    assert_equal [[0, 128, 255]], picture(array([[-5, 1, 9]]), min: 0, max: 2)
    assert_equal [[[0, 255]], [[0, 0]]], [picture(array([[false, true]])), picture(array([[3, 3]]))]
    colour = sample(5, 7, 3, dtype: :uint8, range: 20..200)
    assert_equal colour.to_a.map(&:flatten), picture(colour)
    assert_raises_with(ArgumentError, /\[height, width\]/, /\[4\]/) { sample(4).save_png(path) }
  end

  private

  def path(name = "file") = File.join(@folder, name)

  def every_dtype
    @every_dtype ||= { **DeviceArray::DTYPES.to_h { [_1.to_s, sample(3, 2, dtype: _1)] },
      "é/空 =1" => sample(0, 2), "one" => array(1) }
  end

  def assert_same_arrays(*hashes)
    assert_equal(*hashes.map do |all|
                   all.map do |name, a|
                     [name, a.dtype, a.shape, a.to_a]
                   end
                 end)
  end

  def all_in(io) = [].tap { |arrays| arrays << DeviceArray.load_npy(io) until io.eof? }

  def write_safetensors(header, data)
    json = JSON.generate(header)
    File.binwrite(path, [json.size].pack("Q<") + json + data)
  end

  def picture(array, **options)
    array.save_png(path, **options)
    PngReader.rows(path)
  end
end
