# frozen_string_literal: true

require "madison/native"

module Madison
  # The lines for one tile of scores, as a few large Strings.
  #
  # @api private
  class ScoreLines
    LINES_AT_ONCE = 65_536

    def initialize(rows, cols, first_row, first_col, scores)
      numbers = [rows, cols, first_row, first_col]
      raise TypeError, "rows, columns and their first numbers are Integers, not #{numbers}" unless numbers.all?(Integer)
      raise ArgumentError, "a tile cannot be #{rows} x #{cols}" if rows.negative? || cols.negative?

      @rows, @cols, @first_row, @first_col = numbers
      @scores = checked(scores)
    end

    def each(&)
      return if @rows.zero? || @cols.zero?
      return each_packed(&) if float32?

      (0...@rows * @cols).each_slice(LINES_AT_ONCE) { |places| yield places.map { |place| line(place) }.join }
    end

    private

    def checked(scores)
      return scores if scores.is_a?(Numeric)
      unless scores.is_a?(Array) || scores.is_a?(SGC::Memory::IBuffer)
        raise TypeError, "scores must be a Buffer or a number, not #{scores.class}"
      end
      raise IndexError, "#{scores.size} scores are too few for #{@rows} x #{@cols}" if scores.size < @rows * @cols

      scores
    end

    def float32? = @scores.respond_to?(:to_binary) && @scores.element_size == 4 && @scores[0].is_a?(Float)

    def each_packed
      packed = @scores.to_binary
      height = [LINES_AT_ONCE / @cols, 1].max
      0.step(@rows - 1, height) do |top|
        part = packed.byteslice(4 * top * @cols, 4 * [height, @rows - top].min * @cols)
        yield Native::MadisonBand.lines(part, @cols, @first_row + top, @first_col)
      end
    end

    # Numbers that a 32-bit float might round are left to Ruby.
    def line(place)
      i, j = place.divmod(@cols)
      score = @scores.is_a?(Numeric) ? @scores : @scores[place]
      format("%<i>d\t %<j>d\t %<score>.3f\n", i: @first_row + i, j: @first_col + j, score:)
    end
  end
  private_constant :ScoreLines
end
