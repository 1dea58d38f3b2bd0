# frozen_string_literal: true

module Differential
  # The operands that every form is run on: all pairs of a type's edge values, then seeded random ones.
  module Operands
    CASES = 1024
    EDGES = 24
    POSITIONS = 4

    # Exponent and fraction bits.
    FORMATS = { "f16" => [5, 10], "bf16" => [8, 7], "f32" => [8, 23], "f64" => [11, 52] }.freeze
    KINDS = (%w[b16 b32 b64 count lane f16x2 bf16x2] + FORMATS.keys).freeze

    class << self
      # Every column of operands, eight bytes a value.
      def packed
        @packed ||= KINDS.flat_map do |kind|
          Array.new(POSITIONS) do |position|
            column(kind, position)
          end
        end.flatten.pack("Q<*")
      end

      def offset(type, position) = ((KINDS.index(kind_of(type)) * POSITIONS) + position) * CASES * 8
      def at(type, position, index) = packed.unpack1("Q<", offset: offset(type, position) + (index * 8))
      def bits(type) = type.end_with?("x2") ? 32 : [(type[/\d+/] || 32).to_i, 16].max

      private

      def kind_of(type) = KINDS.include?(type) ? type : "b#{bits(type)}"

      def column(kind, position)
        if kind.end_with?("x2")
          low, high = [position, position ^ 1].map { |each| column(kind.delete_suffix("x2"), each) }
          return low.zip(high).map { |a, b| a | (b << 16) }
        end
        rng = Random.new((KINDS.index(kind) * POSITIONS) + position)
        edges = edges(kind)
        Array.new(CASES) do |index|
          next random(kind, rng) if index >= EDGES * EDGES

          edges.fetch([index % EDGES, index / EDGES][position] || rng.rand(EDGES))
        end
      end

      def edges(kind)
        return float_edges(*FORMATS[kind]) if FORMATS.key?(kind)

        if kind == "count"
          return [0, 1, 2, 3, 4, 7, 8, 15, 16, 17, 23, 24, 25, 30, 31, 32, 33, 40, 48, 63, 64, 65, 128,
                  255]
        end
        return Array.new(EDGES) { |index| index * 31 / (EDGES - 1) } if kind == "lane"

        top = 1 << (bits(kind) - 1)
        [0, 1, 2, 3, 31, 32, 33, 64, 127, 128, 255, 256, 0x7fff, 0x8000, 0xffff, 0x7f80_017f, 0x80_0000, -1, -2,
         -128, -129, top, top + 1, top - 1].map do |value|
          value % (2 * top)
        end
      end

      def float_edges(exponent, fraction)
        unit = 1 << fraction
        one = ((1 << (exponent - 1)) - 1) * unit
        infinity = ((1 << exponent) - 1) * unit
        both = [0, 1, unit - 1, unit, one, one - unit, one + (unit / 2), infinity - 1, infinity]
        large = [31, 63].map { |power| [one + (power * unit), infinity - unit].min }
        both + both.map { |bits| bits | (unit << exponent) } +
          [one - 1, one + 1, one + unit + (unit / 4), infinity + (unit / 2) + 5, *large]
      end

      def random(kind, rng)
        return rng.rand(kind == "lane" ? 32 : 70) if %w[count lane].include?(kind)
        return random_float(*FORMATS[kind], rng) if FORMATS.key?(kind)

        value = rng.rand(1 << bits(kind))
        [value, value, value >> rng.rand(bits(kind)), ~(value >> rng.rand(bits(kind)))][rng.rand(4)] % (1 << bits(kind))
      end

      # Mostly near 1, so that sums cancel and round; some of any size; some tiny; some with few bits, which tie.
      def random_float(exponent, fraction, rng)
        bias = (1 << (exponent - 1)) - 1
        field = [bias - 3 + rng.rand(8), bias - 3 + rng.rand(8), bias - 30 + rng.rand(96), rng.rand(2 * bias),
                 rng.rand(3)]
        spare = [0, rng.rand(fraction)][rng.rand(2)]
        digits = rng.rand(1 << fraction) >> spare << spare
        (((rng.rand(2) << exponent) | field[rng.rand(5)].clamp(0, 2 * bias)) << fraction) | digits
      end
    end
  end
end
