# frozen_string_literal: true

require "rubycuda"
require "madison/error"
require "madison/heatmap"
require "madison/neighbors"
require "madison/options"
require "madison/original"
require "madison/rows"
require "madison/search"

module Madison
  # Sparse or dense vectors, one a row, that can be compared with each other or with another matrix's.
  #
  # Results are exact to single precision, and the same on every run and on both engines. Other threads run during
  # a comparison, and Ctrl-C or Timeout ends it. The matrix that is searched keeps its index for later calls.
  #
  # @example
  #   docs = Madison::Matrix.from_texts(["red apple", "green apple", "red apples"], tokens: :trigrams)
  #   docs.top_k(k: 1)[0]         # => [[2, 0.71...]]
  #   docs.groups(min_score: 0.7) # => [[0, 2]]
  #
  # @!macro [new] search_options
  #   @option options [:cosine, :dot, :sqrt_dot] :metric (:cosine)
  #   @option options [:native, :cuda] :engine (the quicker for the size of the job)
  #   @option options [:all, Array<Integer>] :devices (the current one) the GPUs that share the work
  #   @option options [Range<Integer>] :rows (all) the rows of this matrix to answer for
  #   @option options [Integer] :memory the budget in bytes, for the device and for results in flight
  # @!macro [new] progress
  #   @yieldparam done [Integer] rows finished, about twenty times a second and at the end
  #   @yieldparam total [Integer]
  class Matrix
    include SGC::Cuda
    include Madison::Comparable
    include Heatmap
    include Original

    class << self
      # @param vectors [Enumerable<Hash{Object => Numeric}>] keys match as a Hash's do, here and between matrices
      # @return [Matrix]
      # @raise [ArgumentError, TypeError] for a NaN, an infinity or a non-number, with its row and key
      def from_vectors(vectors) = holding(Rows.from_vectors(vectors))

      # Dense rows, such as embeddings. Their keys are the numbers of their columns.
      #
      # @param rows [Array<Array<Numeric>>, SGC::CU::DeviceArray, Numo::NArray] rows by dimensions
      # @return [Matrix]
      # @raise [ArgumentError, TypeError] for rows of different lengths, a NaN, an infinity or a non-number
      def from_dense(rows) = holding(Rows.from_dense(rows))

      # TF-IDF rows of norm 1, whose keys are the tokens.
      #
      # @param texts [Enumerable<String>]
      # @param tokens [:words, :trigrams, :names] trigrams survive typos, and names accents and punctuation too
      # @return [Matrix]
      # @raise [ArgumentError, TypeError] for invalid bytes or a non-String, with its row
      def from_texts(texts, tokens: :words) = from_text_lists(texts, tokens:).first

      # Like {from_texts}, for lists that will be matched with each other: token weights come from all of them.
      #
      # @param lists [Array<Enumerable<String>>]
      # @param tokens [:words, :trigrams, :names]
      # @return [Array<Matrix>] one for each list
      def from_text_lists(*lists, tokens: :words) = Rows.from_text_lists(lists, tokens).map { |rows| holding(rows) }

      private

      def holding(rows) = allocate.tap { |matrix| matrix.instance_eval { @source = @rows = rows } }
    end

    # @return [Integer] the number of rows, counting any that are not yet filled
    def count = source.count

    # Rows for new texts, with this matrix's tokens and weights. An unknown token matches nothing, but counts in its
    # row's norm.
    #
    # @param texts [Enumerable<String>]
    # @return [Matrix]
    # @raise [Error] unless this matrix was made from texts
    def vectorize(texts) = self.class.__send__(:holding, (@rows || current_rows).vectorize(texts))

    # Each row's best matches: positive scores only, best first, ties by lower row.
    #
    # @param other [Matrix, nil] the rows to search; without it, this matrix's others
    # @param k [Integer] the most matches for a row
    # @param min_score [Numeric, nil] leaves out lower scores
    # @macro search_options
    # @macro progress
    # @return [Neighbors]
    def top_k(other = nil, k: 10, min_score: nil, **options, &progress)
      k = Options.integer(:k, k, 0)
      search = search(other, min_score: Options.optional_min_score(min_score), **options)
      Neighbors.__send__(:new, search.top_k(k, progress))
    end

    # Each pair of rows that scores at least `min_score`, in order of `i` and then `j`. Pairs are found a band of
    # rows at a time, so there may be more of them than fit in memory.
    #
    # @param other [Matrix, nil] the rows to search; without it, this matrix's later rows, so that `i < j`
    # @param min_score [Numeric] positive; allows for rounding, so 1.0 finds every duplicate
    # @param progress [#call, nil] given the rows finished and their total
    # @macro search_options
    # @yieldparam pair [Array(Integer, Integer, Float)] `i`, `j` and the score
    # @return [self, Enumerator]
    def pairs(other = nil, min_score:, progress: nil, **options, &block)
      pairs = search(other, min_score: Options.min_score(min_score), **options).pairs(progress, self)
      block ? pairs.each(&block) : pairs
    end

    # The sets of two or more rows that {#pairs} connects, directly or through other rows.
    #
    # @param min_score [Numeric]
    # @param chains [Boolean] if false, every two rows of a group are a pair; all the pairs are then held in memory
    # @macro search_options
    # @macro progress
    # @return [Array<Array<Integer>>] in order, within and between groups
    def groups(min_score:, chains: true, **options, &progress)
      search = search(nil, min_score: Options.min_score(min_score), **options)
      chains ? search.groups(progress) : search.cliques(progress)
    end

    # Every score, row-major: that of rows `i` and `j` is at `i * other.count + j`, with `i` counted from the first
    # of `rows:`. Under `:sqrt_dot` a negative product gives NaN.
    #
    # @param other [Matrix]
    # @macro search_options
    # @macro progress
    # @return [SGC::CU::Float32Buffer]
    # @raise [Error] at once, if the result cannot fit in memory
    def scores(other = self, **options, &progress)
      search(other.nil? ? self : other, **options).scores(progress)
    end

    # @return [String] such as `#<Madison::Matrix 3 rows>`; for one from `Matrix.new`, with 3 rows of 2 slots and one
    #   row filled, `#<Madison::Matrix 3x2 @last_id=1>`
    def inspect = "#<#{self.class} #{(@rows || source).summary}>"

    protected

    # What every comparison works on.
    def current_rows = source.current

    private

    def source = @source || raise(Error, "this matrix is not initialized; use Matrix.from_vectors or from_texts")

    def search(other, **options)
      raise TypeError, "expected a Madison::Matrix, not #{other.class}" unless other.nil? || other.is_a?(Matrix)

      queries = current_rows
      Search.new(*(other ? queries.against(other.current_rows) : [queries.native]), **options)
    end
  end
end
