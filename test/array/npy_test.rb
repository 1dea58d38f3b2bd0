# frozen_string_literal: true

require_relative "array_helper"
require "pathname"
require "stringio"

class ArrayNpyTest < ArrayTest
  def test_files_of_all_its_dtypes_are_read_and_written_as_numpy_does
    dtypes = DeviceArray::DTYPES - [:bfloat16]
    dtypes.each do |dtype|
      expected = dtype == :bool ? [[false, true, true], [true] * 3] : [[0, 1, 2], [3, 4, 5]]
      assert_equal [dtype, expected], [read(dtype).dtype, read(dtype).to_a]
    end
    [*dtypes, :vector, :scalar, :empty].each { |name| assert_equal bytes(name), written(read(name)), name }
  end

  def test_other_layouts_and_versions
    assert_equal counting(2, 3, 4).to_a, read(:fortran).to_a
    assert_predicate read(:fortran), :contiguous?
    %i[big_endian version2 version3].each { |name| assert_equal [[0, 1, 2], [3, 4, 5]], read(name).to_a }
    assert_equal [[], [0, 3]], [read(:scalar).shape, read(:empty).shape]
  end

  def test_a_view_is_saved_to_a_path
    Dir.mktmpdir do |folder|
      path = Pathname(folder) / "view.npy"
      counting(2, 3).transpose.save_npy(path)
      assert_equal [[0, 3], [1, 4], [2, 5]], DeviceArray.load_npy(path).to_a
    end
  end

  def test_other_dtypes_are_refused_by_name
    assert_raises_with(ArgumentError, /text\.npy/, /<U1/) { read(:text) }
    assert_raises_with(ArgumentError, /records/) { read(:records) }
    assert_raises_with(ArgumentError, /\|O/) { read(:objects) }
    assert_raises(Errno::ENOENT) { read(:absent) }
  end

  def test_every_truncation_is_refused_with_the_sizes
    whole = bytes(:int32)
    whole.size.times do |length|
      assert_raises_with(ArgumentError, /truncated, with #{length} of at least \d+ bytes/) { parse(whole[0, length]) }
    end
  end

  def test_damaged_headers
    {
      "NUMPY" => "NUMPI", "(2, 3)" => "(2,-3)", "'shape'" => "'shapes", "False" => "Maybe", "Y\1" => "Y\11",
      "(2, 3), }#{" " * 38}" => "(#{"9" * 19}, #{"9" * 19}), }", "}" => " ", "'fortran_order': False," => " " * 23
    }.each do |good, bad|
      assert_raises_with(ArgumentError, /not a usable \.npy/) do
        parse(bytes(:int32).sub(good, bad))
      end
    end
    assert_raises_with(ArgumentError, /npz/) { parse("PK\3\4 an archive") }
  end

  def test_random_damage_raises_or_loads
    outcomes = Array.new(2000) do
      damaged = bytes(:int32)
      rng.rand(1..3).times { damaged.setbyte(rng.rand(damaged.size), rng.rand(256)) }
      parse(damaged).class
    rescue ArgumentError => e
      e.class
    end
    assert_equal [ArgumentError, DeviceArray], outcomes.uniq.sort_by(&:name)
  end

  private

  def read(name) = DeviceArray.load_npy(fixture("array", "#{name}.npy"))
  def bytes(name) = File.binread(fixture("array", "#{name}.npy"))
  def parse(bytes) = DeviceArray.load_npy(StringIO.new(bytes))
  def written(array) = StringIO.new("".b).tap { |stream| array.save_npy(stream) }.string
end
