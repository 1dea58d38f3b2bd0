# frozen_string_literal: true

module Madison
  # What {Matrix#top_k} found: for each row, a list of `[other_row, score]`, best first.
  # The lists stay packed, at eight bytes a neighbour, until they are read.
  class Neighbors
    include Enumerable

    # @return [Range<Integer>] the rows that have lists: all of the matrix's, or those given as `rows:`
    attr_reader :rows

    # @api private
    attr_reader :native

    private_class_method :new, :allocate

    # @api private
    def initialize(native)
      @native = native
      @rows = Range.new(*native.rows, true)
    end

    # @param row [Integer] a row's number in the matrix, even under `rows:`; a negative one counts from the last list
    # @return [Array<Array(Integer, Float)>, nil] nil for a row outside {#rows}
    def [](row)
      raise TypeError, "expected a row's number, not #{row.inspect}" unless row.is_a?(Integer)

      row += rows.end if row.negative?
      @native.list(row) if rows.cover?(row)
    end

    # @yieldparam list [Array<Array(Integer, Float)>] each row's list, in order
    # @return [self, Enumerator]
    def each
      return enum_for(:each) { size } unless block_given?

      rows.each { |row| yield @native.list(row) }
      self
    end

    # @return [Integer] the number of lists
    def size = rows.size
    alias length size

    # @return [Boolean] whether there are no lists
    def empty? = size.zero?

    # @return [Boolean] whether `other` has the same rows, neighbours and scores
    def ==(other) = other.is_a?(Neighbors) && rows == other.rows && @native.same?(other.native)

    # @return [String]
    def inspect = "#<#{self.class} rows=#{rows} neighbors=#{@native.total}>"
  end
end
