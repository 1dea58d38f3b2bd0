# frozen_string_literal: true

require_relative "helper"

# Texture and surface objects. The differential test has the hardware's arithmetic.
class TextureTest < Minitest::Test
  include CudaHelper

  def test_each_number_of_axes_gives_its_array_back
    image = floats(5, 13)
    assert_equal image.to_a, read("plane<float>", CUTexture.new(image), zeros(5, 13), [13, 5])
    assert_equal image.transpose.to_a, read("plane<float>", CUTexture.new(image.transpose), zeros(13, 5), [5, 13])
    volume = floats(3, 5, 7)
    assert_equal volume.to_a, read("volume", CUTexture.new(volume), zeros(3, 5, 7), [7, 5, 3])
    [floats(9), image, volume].each { assert_equal _1.to_a, CUTexture.new(_1).to_a }
  end

  def test_address_modes_and_the_linear_filter
    values = floats(8).to_a
    beyond = { clamp: -> { values[_1.clamp(0, 7)] }, border: -> { _1.between?(0, 7) ? values[_1] : 0 },
               wrap: -> { values[_1 % 8] }, mirror: -> { (values + values.reverse)[_1 % 16] } }
    points = Array.new(101) { rng.rand(-80..120) / 4.0 }
    beyond.each do |address, at|
      assert_equal points.map { at[_1.floor] }, along(values, points, address:), address
      blends = points.map { (_1 - 0.5).divmod(1) }.map { |i, part| (at[i] * (1 - part)) + (at[i + 1] * part) }
      assert_equal blends, along(values, points, address:, filter: :linear), address
    end
  end

  def test_one_axis_can_be_fetched_by_index_at_any_length
    [5, 200_003].each do |length|
      table = floats(length)
      out = zeros(7)
      textures("indexed").call(CUTexture.new(table), length - 5, out, block: 7)
      assert_equal table.to_a.last(5) + [0, 0], out.to_a
    end
  end

  def test_channels_and_fractions
    pixels = (ints(3, 5, 4) + 99).cast(:uint8)
    fractions = read("plane<float4>", CUTexture.new(pixels, channels: 4, fractions: true), zeros(3, 5, 4), [5, 3])
    fractions.flatten.zip(pixels.to_a.flatten) { |got, byte| assert_in_delta byte / 255.0, got, 1e-7 }
    assert_equal pixels.to_a, read("plane<uchar4>", CUTexture.new(pixels, channels: 4), pixels * 0, [5, 3])
  end

  def test_it_is_a_copy_that_lives_as_long_as_work_needs_it
    image = floats(5, 13)
    expected = image.to_a
    texture = CUTexture.new(image)
    image.fill(0).free
    out = zeros(5, 13)
    graph = CUGraph.capture { textures("plane<float>").call(texture, out, block: [13, 5]) }
    2.times { texture.free }
    GC.start
    graph.launch
    assert_equal expected, out.to_a
    assert_raises_with(CUInvalidHandleError, "freed") { textures("plane<float>").call(texture, out, block: 1) }
  end

  def test_updates_are_ordered_with_launches_on_other_streams
    texture = CUTexture.new(zeros(5, 13))
    stream = CUStream.create(non_blocking: true)
    5.times do
      texture.update(image = floats(5, 13))
      assert_equal(image.to_a, stream.use { read("plane<float>", texture, zeros(5, 13), [13, 5]) })
    end
    assert_raises_with(ArgumentError, "[5, 13]") { texture.update(floats(13, 5)) }
  end

  def test_a_surface_is_written_and_shared_with_a_texture
    image = floats(5, 13)
    surface = CUSurface.new(image)
    texture = CUTexture.new(surface)
    textures("twice").call(surface, 4, block: [13, 5])
    assert_equal (image * 2).to_a, surface.to_a
    surface.free
    assert_equal (image * 2).to_a, read("plane<float>", texture, zeros(5, 13), [13, 5])
  end

  def test_surfaces_of_one_and_three_axes
    line = CUSurface.new(zeros(4, dtype: :uint8))
    volume = CUSurface.new(zeros(2, 1, 3, 2, dtype: :int16), channels: 2)
    textures("number").call(line, volume, block: [3, 1, 2])
    assert_equal [1, 2, 3, 0], line.to_a
    assert_equal [[[[0, 0], [1, 0], [2, 0]]], [[[0, -1], [1, -1], [2, -1]]]], volume.to_a
  end

  def test_handles_in_structs_and_in_tables
    table = floats(9)
    out = zeros(4)
    scene = CUStruct.define(shift: :int32, table: :texture).new(shift: 5, table: CUTexture.new(table, fetch: true))
    textures("in_struct").call(scene, out, block: 4)
    assert_equal table.to_a.last(4), out.to_a
    all = Array.new(4) { CUTexture.new(zeros(2, 2).fill(_1)) }
    textures("in_table").call(DeviceArray.from(all.map(&:handle), dtype: :uint64), out, block: 4)
    assert_equal all.map { _1.to_a[0][0] }, out.to_a
  end

  def test_arguments_are_checked_against_what_the_kernel_does_with_them
    image = floats(2, 2)
    { ["plane<float>", image] => "expected a CUTexture", ["plane<float>", CUSurface.new(image)] => "got a CUSurface",
      ["plane<float>", CUTexture.new(floats(4))] => "2 coordinates",
      ["volume", CUTexture.new(image)] => "3 coordinates", ["volume", nil] => "expected a CUTexture",
      ["plane<float>", CUTexture.new(ints(2, 2))] => "reads floats", ["plane<int>", CUTexture.new(image)] => "integers",
      ["counted", CUTexture.new(image)] => "int n" }.each do |(name, given), cause|
      assert_raises_with(TypeError, "parameter 1", cause) { textures(name).call(given, nil, block: 1) }
    end
    assert_raises_with(TypeError, "expected a CUSurface") { textures("twice").call(CUTexture.new(image), 4, block: 1) }
    blended = CUTexture.new(floats(4), filter: :linear)
    assert_raises_with(TypeError, "tex1Dfetch") { textures("indexed").call(blended, 0, nil, block: 1) }
    assert_equal "twice(cudaSurfaceObject_t s, int scale)", textures("twice").signature
  end

  def test_what_no_texture_can_be_is_refused
    assert_raises_with(TypeError, "cast(:float32)") { CUTexture.new(DeviceArray.zeros(3)) }
    assert_raises_with(TypeError, "DeviceArray") { CUTexture.new([1, 2]) }
    assert_raises_with(RangeError, "high") { CUTexture.new(zeros(70_000, 1)) }
    { [zeros(2, 2, 2, 2), {}] => "axes", [zeros(0, 2), {}] => "empty", [zeros(2, 3), { channels: 3 }] => "1, 2 or 4",
      [zeros(2, 3), { channels: 2 }] => "last axis", [zeros(2), { address: :wrap }] => "normalized: true",
      [ints(2), { filter: :linear }] => "float32", [zeros(2), { filter: :cubic }] => ":linear",
      [zeros(2), { fractions: true }] => "8 or 16",
      [zeros(2, 2), { fetch: true }] => "one axis" }.each do |(array, options), cause|
      assert_raises_with(ArgumentError, cause) { CUTexture.new(array, **options) }
    end
  end

  def test_the_cpu_device_finds_misuse
    surface = CUSurface.new(zeros(2, 4))
    assert_reported("x counts bytes", "textures.cu:") { textures("twice").call(surface, 1, block: [4, 2]) }
    assert_reported("out-of-bounds surface read") { textures("twice").call(surface, 4, block: [4, 3]) }
    assert_reported("no live texture") { textures("volume").call(7, zeros(1), block: 1) }
    scene = CUStruct.define(shift: :int32, table: :texture).new(table: CUTexture.new(floats(4)))
    assert_reported("fetch: true") { textures("in_struct").call(scene, zeros(1), block: 1) }
  end

  private

  def textures(name) = kernel("textures.cu", name)
  def read(name, texture, out, block) = out.tap { textures(name).call(texture, out, block:) }.to_a

  def along(values, points, **options)
    texture = CUTexture.new(DeviceArray.from(values, dtype: :float32), normalized: true, **options)
    at = DeviceArray.from(points.map { _1 / values.size }, dtype: :float32)
    zeros(points.size).tap { textures("line").call(texture, at, _1, block: points.size) }.to_a
  end
end
