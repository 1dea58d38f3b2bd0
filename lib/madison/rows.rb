# frozen_string_literal: true

require "madison/dense"
require "madison/native"
require "madison/options"

module Madison
  # Immutable vectors, and the keys that their columns stand for. The native half keeps its index and its copy
  # on the device, so a Matrix that holds on to its Rows pays for those once.
  #
  # @api private
  class Rows
    NO_COLUMN = 0xffff_ffff

    class << self
      # Each vector is a Hash, or an Array of `[key, value]` in which the values of a repeated key are summed.
      def from_vectors(vectors)
        ids = {}
        cells = []
        values = []
        lengths = list(vectors, "vectors").each_with_index.map do |vector, row|
          each_cell(vector, row) do |key, value|
            cells << (ids[key] ||= ids.size)
            values << number(value, row, key)
          end
        end
        native = Native::MadisonRows.from_cells(lengths.pack("Q*"), cells.pack("L*"), values.pack("D*"))
        keys = ids.keys
        new(native, native.ids.map { |id| keys[id] })
      end

      def from_dense(rows)
        bytes, dimensions, double = Dense.pack(rows)
        dimensions ? packed(bytes, dimensions, double) : from_vectors([])
      end

      def packed(bytes, dimensions, double)
        new(Native::MadisonRows.from_dense(bytes, dimensions, double), Array.new(dimensions) { _1 })
      end

      # TF-IDF rows for each list, weighted by all the lists together.
      def from_text_lists(lists, tokens)
        kind = Options.choice(:tokens, tokens, Options::TOKENS).name
        Native::MadisonRows.from_texts(lists.map { |texts| list(texts, "texts") }, kind).map { |rows| new(rows) }
      end

      def list(items, what)
        return items.to_a if items.is_a?(Enumerable) && !items.is_a?(Hash)

        raise TypeError, "expected a list of #{what}, not #{items.class}; put a single one in an Array"
      end

      private

      # Gives the number of cells.
      def each_cell(vector, row)
        unless vector.is_a?(Hash) || (vector.is_a?(Array) && vector.all? { _1.is_a?(Array) && _1.size == 2 })
          raise TypeError, "row #{row} is #{vector.class}; expected a Hash of key to number"
        end

        vector.each { |key, value| yield key, value }.size # rubocop:disable Style/ExplicitBlockArgument
      end

      def number(value, row, key)
        unless value.is_a?(Numeric) && value.real?
          raise TypeError, "row #{row}, key #{key.inspect}: #{value.inspect} is not a real number"
        end
        return value.to_f if value.abs <= Float::MAX

        raise ArgumentError, "row #{row}, key #{key.inspect}: #{value} is not a finite Float"
      end
    end

    attr_reader :native

    # Without `keys`, they are the native rows' tokens, fetched when first needed.
    def initialize(native, keys = nil)
      @native = native
      @memo = { keys: keys.freeze }
    end

    def count = @native.count
    def longest = @native.longest
    def dimensions = @native.dimensions
    def summary = dimensions ? "#{count} rows of #{dimensions} dimensions" : "#{count} rows"

    # These never change, unlike {Slots}, which answer this too.
    def current = self

    # What each column stands for.
    def keys = @memo[:keys] ||= @native.tokens.freeze

    # `[key, value]` for each entry of a row, the commonest key first.
    def row(index) = @native.row(index).map { |column, value| [keys[column], value] }

    def vectorize(texts) = Rows.new(@native.vectorize(Rows.list(texts, "texts")))

    # What a {Search} of `corpus` for these rows takes. Dense rows that meet sparse ones are made sparse.
    def against(corpus)
      return [@native, @native] if equal?(corpus)

      width = dimensions || corpus.dimensions
      return [corpus.native, @native, columns_in(corpus)] unless width

      both = [corpus.dense(width), dense(width)]
      both.all? ? both.map(&:native) : sparse.against(corpus.sparse)
    end

    protected

    # Gives nil for sparse rows.
    def dense(width)
      return self if dimensions == width
      return Rows.packed("", width, true) if count.zero?

      raise ArgumentError, "rows of #{width} dimensions cannot be compared with rows of #{dimensions}" if dimensions
    end

    def sparse = dimensions ? @memo[:sparse] ||= Rows.from_vectors(Array.new(count) { row(_1) }) : self

    # For each of these columns, the column of `corpus` that has an equal key, packed.
    def columns_in(corpus)
      known, packed = @memo[:match]
      return packed if known.equal?(corpus.keys)

      columns = corpus.columns
      keys.map { |key| columns.fetch(key, NO_COLUMN) }.pack("L*").freeze.tap { @memo[:match] = [corpus.keys, _1] }
    end

    def columns = @memo[:columns] ||= keys.each_with_index.to_h
  end
  private_constant :Rows
end
