# frozen_string_literal: true

require "madison/native"
require "madison/options"

module Madison
  # Some rows against others, on whichever engine. {Matrix} and {Index} ask all their questions of many rows here.
  #
  # @api private
  class Search
    attr_reader :native

    # The rows are native ones. Without `queries`, the corpus is searched for its own rows. `columns` has the corpus's
    # column for each of the queries', if they differ. `card:` lets a test size kernels as another GPU would.
    def initialize(corpus, queries = nil, columns = nil, min_score: nil, metric: :cosine, engine: nil, devices: nil,
                   rows: nil, memory: nil, card: nil)
      @first, @past = Options.rows(rows, (queries || corpus).count)
      @native = Native::MadisonSearch.build(
        corpus,
        queries:, columns:, rows: [@first, @past], metric: Options.metric(metric), min_score:, card:,
        memory: Options.memory(memory), cuda: Options.cuda(engine, devices), devices: Options.devices(devices)
      )
    end

    def top_k(k, progress) = reporting(progress) { |tick| @native.top_k(k, tick) }
    def groups(progress) = reporting(progress) { |tick| @native.groups(tick) }
    def cliques(progress) = reporting(progress) { |tick| @native.cliques(tick) }
    def scores(progress) = reporting(progress) { |tick| @native.scores(tick) }
    def heatmap(words, number_from, progress) = reporting(progress) { |tick| @native.heatmap(words, number_from, tick) }

    # An Enumerator of `[i, j, score]`, whose `each` gives `result` at its end.
    def pairs(progress, result)
      raise TypeError, "progress must answer call, as a Proc does" unless progress.nil? || progress.respond_to?(:call)

      enum_for(:each_pair, progress, result) # rubocop:disable Lint/ToEnumArguments
    end

    # Yields the pairs of one band of rows after another, packed.
    def each_band
      row = @first
      while row < @past
        band = @native.pairs_from(row)
        yield band
        row = band.rows.last
      end
    end

    private

    def each_pair(progress, result, &block)
      each_band do |band|
        band.each_pair(block.arity > 1, &block)
        progress&.call(band.rows.last - @first, @past - @first)
      end
      result
    end

    # Yields what native code calls with the rows finished, and reports the end.
    def reporting(progress)
      total = @past - @first
      yield(progress && proc { |done| progress.call(done, total) if done < total }).tap { progress&.call(total, total) }
    end
  end
  private_constant :Search
end
