# frozen_string_literal: true

require "madison/kernel_lib"
require "madison/score_lines"
require "madison/slots"
require "madison/tiles"

module Madison
  # The original way to compare matrices: print a score for every pair of rows.
  #
  # {Matrix} includes it. So may any class with `count`, `vectors_dimension`, `keys` and `values`.
  module Comparable
    # Gives the including class {InstanceMethods} and {ClassMethods}.
    #
    # @param base [Module]
    # @return [void]
    def self.included(base)
      base.include(InstanceMethods)
      base.extend(ClassMethods)
    end

    # Where {InstanceMethods#compare_to} sends its output. A subclass may override either method.
    module ClassMethods
      # Writes a line to `$stderr`.
      #
      # @param message [#to_s]
      # @return [nil]
      def log(message)
        $stderr.puts(message) # rubocop:disable Style/StderrPuts -- `warn` is silent under -W0
      end

      # Writes a `"%d\t %d\t %.3f\n"` line to `$stdout` for each score of a tile.
      #
      # @param rows [Integer] the tile's height
      # @param cols [Integer] the tile's width
      # @param first_row [Integer] the number to print for its first row
      # @param first_col [Integer] the number to print for its first column
      # @param scores [SGC::Memory::Buffer, Numeric] row-major scores, or one score for all
      # @return [nil]
      # @raise [IndexError] if there are too few scores
      def output_scores(rows, cols, first_row, first_col, scores)
        ScoreLines.new(rows, cols, first_row, first_col, scores).each { $stdout.write(_1) }
        nil
      end
    end

    # The comparison and its steps.
    module InstanceMethods
      # The rows in a block.
      BLOCK_SIZE = 16
      # The blocks in a band.
      CLUSTER_SIZE = 16
      # The bytes in a key.
      INTEGER_SIZE = 4

      # Prints `i`, `j` and a score for every row `i` of this matrix and every row `j` of `other`. The score is the
      # square root of their dot product. Lines come in tiles of 256 × 256, each announced on `$stderr`.
      #
      # @param other [Matrix]
      # @return [nil]
      # @raise [RuntimeError] if both were made by `Matrix.new` with different `vectors_dimension`
      def compare_to(other)
        tiles = tiles_with(other)
        each_band(count) do |rows, number|
          self.class.log("")
          self.class.log(number ? "> Cluster ##{number}" : "> The leftovers")
          each_band(other.count) do |columns, other_number|
            self.class.log(other_number ? ">> with Cluster ##{other_number}" : ">> with the leftovers")
            print_tile(tiles, rows, columns)
          end
        end
        nil
      end

      # Prints one tile of {#compare_to}. Rows that the matrices lack are left out.
      #
      # @param other [Matrix]
      # @param band [Integer] which 256 rows of this matrix, from 0
      # @param other_band [Integer] which 256 rows of `other`
      # @param blocks [Integer] the tile's height in blocks of 16 rows, at most 16
      # @param other_blocks [Integer] its width
      # @return [nil]
      def compare_cluster_with(other, band, other_band, blocks, other_blocks)
        tiles = tiles_with(other)
        rows = band_rows(band, blocks, count)
        columns = band_rows(other_band, other_blocks, other.count)
        print_tile(tiles, rows, columns) unless rows.none? || columns.none?
        nil
      end

      # Writes the kernels `ParallelScore` and `MatPopulate` for this `vectors_dimension` to a temporary file, which
      # lasts until the program ends. Loading it needs NVRTC.
      #
      # @return [String] a path for `SGC::Cuda::CudaFunction.load_lib_file`
      def prepare_kernel_lib = KernelLib.path(DIMENSIONS: vectors_dimension, BLOCK_SIZE:, CLUSTER_SIZE:)

      private

      def slots = Slots.over(self)
      def fixed_dimension = vectors_dimension

      def tiles_with(other)
        raise TypeError, "expected a Madison::Matrix, not #{other.class}" unless other.is_a?(InstanceMethods)

        dimensions = [fixed_dimension, other.__send__(:fixed_dimension)].compact.uniq
        raise "the matrices differ in vectors_dimension: #{dimensions.join(" and ")}" if dimensions.size > 1

        Tiles.new(slots, other.__send__(:slots))
      end

      # Yields each band's rows, with its number if it reaches into its last block.
      def each_band(count)
        count.fdiv(BLOCK_SIZE * CLUSTER_SIZE).ceil.times do |band|
          rows = band_rows(band, CLUSTER_SIZE, count)
          yield rows, (band if rows.size > BLOCK_SIZE * (CLUSTER_SIZE - 1))
        end
      end

      def band_rows(band, blocks, count)
        raise TypeError, "bands and blocks are Integers, not #{[band, blocks]}" unless [band, blocks].all?(Integer)
        raise ArgumentError, "bands are numbered from 0, not #{band}" if band.negative?
        raise ArgumentError, "a band has 0 to 16 blocks, not #{blocks}" unless blocks.between?(0, CLUSTER_SIZE)

        first = band * BLOCK_SIZE * CLUSTER_SIZE
        first...[first + (blocks * BLOCK_SIZE), count].min
      end

      def print_tile(tiles, rows, columns)
        self.class.log("#{rows.min} .. #{rows.max} x #{columns.min} .. #{columns.max}")
        self.class.output_scores(rows.size, columns.size, rows.begin, columns.begin, tiles.scores(rows, columns))
      end
    end
  end
end
