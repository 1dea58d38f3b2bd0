# frozen_string_literal: true

require "madison/native"

module Madison
  # Scores the rows of two {Slots} against each other, a tile at a time.
  #
  # @api private
  class Tiles
    def initialize(left, right)
      @left = left
      @right = right
      @numbers = Hash.new { |numbers, key| numbers[key] = numbers.size }
      @right_bands = {}
    end

    # @param rows [Range] at most 256 rows of the left matrix
    # @param columns [Range] at most 256 rows of the right matrix
    # @return [SGC::Memory::Buffer] the scores, row-major
    def scores(rows, columns)
      @left_band = [rows, band(@left, rows)] unless @left_band&.first == rows
      right_band = @right_bands[columns] ||= band(@right, columns)
      SGC::Memory::Buffer.from_binary(:float, @left_band.last.scores(right_band))
    end

    private

    def band(slots, range)
      rows = range.map { slots.row(_1) }
      pairs = rows.flatten(1)
      Native::MadisonBand.build(rows.map(&:size), pairs.map { |key, _| @numbers[key] }, pairs.map(&:last))
    end
  end
  private_constant :Tiles
end
