# frozen_string_literal: true

require "test_helper"
require "madison"
require "pathname"
require "zlib"

class MadisonHeatmapTest < Minitest::Test
  Matrix = Madison::Matrix

  WHITE = [255, 255, 255].freeze
  DARKEST = [0, 56, 36].freeze

  # A decoded heat map.
  class Picture
    LEFT = 124
    BOTTOM = 860
    PLOT = 720

    attr_reader :size, :texts

    def initialize(png)
      chunks = Hash.new { |all, type| all[type] = [] }
      at = 8
      while at < png.bytesize
        length, type = png.byteslice(at, 8).unpack("Na4")
        chunks[type] << png.byteslice(at + 8, length)
        at += length + 12
      end
      @size = chunks["IHDR"][0].unpack("NN")
      @texts = chunks["iTXt"].to_h { _1.force_encoding("UTF-8").split("\0").values_at(0, -1) }
      @data = Zlib.inflate(chunks["IDAT"].join)
    end

    # Rows are stored unfiltered, each after a byte that says so.
    def pixel(x, y) = @data.unpack("C3", offset: (y * ((3 * size[0]) + 1)) + 1 + (3 * x))

    def cell(i, j, rows,
             columns)
      pixel(LEFT + ((j + 0.5) * PLOT / columns).floor, BOTTOM - 1 - ((i + 0.5) * PLOT / rows).floor)
    end

    def ink?(xs, ys) = ys.any? { |y| xs.any? { |x| pixel(x, y).sum < 300 } }
  end

  def png(matrix, *other, **options, &) = matrix.heatmap(*other, path: StringIO.new, **options, &).string
  def picture(...) = Picture.new(png(...))

  def test_rows_run_upwards_and_columns_across_with_darkness_for_score
    a = Matrix.from_vectors([{ x: 1 }, { y: 1 }])
    map = picture(a, Matrix.from_vectors([{ x: 1 }, { x: 2, y: -3 }, { y: 4 }]), metric: :dot, title: "Thé")
    cells = [0, 1].map { |i| [0, 1, 2].map { |j| map.cell(i, j, 2, 3) } }

    assert_equal [[1000, 1000], "Thé", "2 × 3 dot scores"], [map.size, *map.texts.values_at("Title", "Description")]
    assert_equal [WHITE, WHITE, DARKEST], [cells[0][2], cells[1][0], cells[1][2]]
    assert_operator cells[0][0].sum, :>, cells[0][1].sum
    assert_operator cells[1][1][2], :>, cells[1][1][1], "a negative score is purple"
    {
      title: [124..200, 40..72], x_axis: [124..844, 872..892], x_label: [400..570, 910..935],
      y_axis: [95..115, 140..860], y_label: [55..90, 440..560], bar_title: [872..940, 104..128],
      bar_ticks: [908..960, 140..860]
    }.each { |part, area| assert map.ink?(*area), "the #{part} is drawn" }
  end

  def test_a_large_matrix_is_binned_by_maximum
    i = rng.rand(2160)
    j = rng.rand(1440)
    a, b = [[2160, i], [1440, j]].map { |count, at| Matrix.from_vectors(Array.new(count) { _1 == at ? { x: 1 } : {} }) }
    map = picture(a, b, memory: 1 << 20, engine: :native)
    dark = [*0...720].product([*0...720]).reject { map.cell(*_1, 720, 720) == WHITE }

    assert_equal [[[i / 3, j / 2]], DARKEST], [dark, map.cell(i / 3, j / 2, 720, 720)]
    assert_match(/highest of 3 × 2/, map.texts["Description"])
  end

  def test_engines_draw_the_same_picture_and_report_progress
    m = Matrix.from_vectors(Array.new(37) { { rng.rand(5) => rng.rand(1..4), rng.rand(5) => 2 } })
    seen = []

    assert png(m, metric: :dot, engine: :native) { |*progress| seen << progress } == png(m, metric: :dot, engine: :cuda)
    assert_equal [37, 37], seen.last
  end

  def test_odd_matrices_and_titles_still_give_a_picture
    one = Matrix.from_vectors([{ a: 1 }])
    [[], [{}], [{ a: -1 }], [{ a: 1e30 }], [{ a: 1e-30 }]].product(%i[dot sqrt_dot]).each do |vectors, metric|
      assert_equal "\x89PNG".b, png(Matrix.from_vectors(vectors), one, metric:).byteslice(0, 4)
    end
    assert_equal "\x89PNG".b,
                 png(one, Matrix.from_vectors([]), title: "東京\0\n\xFF" * 999, y_label: "y" * 999).byteslice(0, 4)
  end

  def test_the_file_is_whole_or_untouched
    m = Matrix.from_texts(%w[a b])
    Dir.mktmpdir do |dir|
      path = Pathname(dir) / "map.png"
      assert_same path, m.heatmap(path:)
      assert_raises(ZeroDivisionError) { m.heatmap(path:, title: "Another") { 1 / 0 } }
      assert_raises(Errno::ENOENT) { m.heatmap(path: "#{dir}/absent/map.png") }
      assert_equal [["map.png"], png(m)], [Dir.children(dir), path.binread]
    end
  end
end
