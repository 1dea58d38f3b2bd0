# frozen_string_literal: true

require "madison/cli/threshold"

module Madison
  class CLI
    # The records of one or two inputs as matrices, with token weights from them all.
    class Matrices
      # `right` is nil for one input, and for two that are `joined` into one list.
      attr_reader :left, :right

      def initialize(inputs, options, joined:)
        @inputs = inputs
        @options = options
        @joined = joined
        @left, @right = options[:fields] || options[:same] ? of_fields : of_texts_or_vectors
      end

      # What the user gave, or else `default`. A threshold that is chosen here is announced.
      def min_score(output, default)
        return @options[:min_score] || default unless @options[:min_score] == :auto

        score = Threshold.of(sample(output.progress.of("threshold")))
        output.progress.of(nil)
        output.note(Threshold.announcement(score))
        score
      end

      # A callable that gives the score of two rows of `left`.
      def scorer
        search = left.__send__(:search, nil, engine: :native, **@options.search.slice(:metric))
        search.native.method(:score_of)
      end

      private

      def tokens = @options[:tokens] || :words
      def join(lists) = @joined ? [lists.flatten(1)] : lists

      def sample(progress)
        bands = Threshold.bands(left.count, (right || left).count)
        bands.each_with_index.flat_map do |rows, done|
          progress.call(done, bands.size)
          left.top_k(right, k: Threshold::DEPTH, rows:, **@options.search).to_a
        end
      end

      def of_texts_or_vectors
        return of_texts if @inputs.none?(&:vectors?)

        join(@inputs.map { vectors(_1) }).map { Matrix.from_vectors(_1) }
      end

      def of_texts
        lists = join(@inputs.map(&:texts))
        return Matrix.from_text_lists(*lists, tokens:) if lists.none? { _1.include?("") }

        # Empty records would count as documents, and so change every weight.
        corpus = Matrix.from_texts(lists.flatten.reject(&:empty?), tokens:)
        lists.map { corpus.vectorize(_1) }
      end

      def of_fields
        odd = @inputs.find(&:vectors?)
        raise Error, "#{odd.name} holds key-to-weight objects, and --field and --same are for texts" if odd

        comparison = Native::MadisonComparison.fit(@inputs.map(&:records), @options.field_weights, tokens.name)
        join(@inputs.each_index.map { [_1] }).map { Matrix.__send__(:holding, Rows.new(*comparison.rows(_1))) }
      end

      def vectors(input)
        return input.records.vectors if input.vectors?
        return input.texts.map { {} } if input.texts.all?(&:empty?)

        raise Error, "#{input.name} holds texts, which cannot be compared with the other file's key-to-weight objects"
      end
    end
  end
end
