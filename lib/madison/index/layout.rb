# frozen_string_literal: true

require "madison/dense"
require "madison/native"
require "madison/options"

module Madison
  class Index
    # What an index's records look like, and how they are handed to the native code: a text for each field, then the
    # given tokens of each scored field, and a packed vector.
    #
    # @api private
    class Layout
      VECTOR = :vector

      class << self
        def empty_snapshot(tokens, fields, dimensions)
          kind = tokens.respond_to?(:call) ? "given" : Options.choice(:tokens, tokens, Options::TOKENS).name
          weights = fields || dimensions ? weights(fields || {}, dimensions) : [["", 1.0]]
          Native::MadisonSnapshot.empty(kind, weights, dimensions ? Options.integer(:dimensions, dimensions, 1) : 0)
        end

        private

        def weights(fields, dimensions)
          fields = fields.to_h { [_1, dimensions ? 0 : 1] } if fields.is_a?(Array)
          unless fields.is_a?(Hash)
            raise TypeError, "fields must be a Hash such as { name: 3, city: 1 }, not #{fields.class}"
          end

          weights = fields.map { |name, weight| weight(name, weight) }
          names = weights.map(&:first) + (dimensions ? [VECTOR.name] : [])
          twice = names.find { names.count(_1) > 1 }
          twice ? raise(ArgumentError, "the name #{twice} is taken; give each field its own") : weights
        end

        def weight(name, weight)
          unless (name.is_a?(Symbol) || name.is_a?(String)) && !name.empty?
            raise TypeError, "a field's name is a Symbol or a String that is not empty, not #{name.inspect}"
          end
          return [name.to_s.encode("UTF-8"), weight.to_f] if weight.is_a?(Numeric) && weight.real?

          raise TypeError, "the weight of #{name} must be a number, not #{weight.inspect}"
        end
      end

      attr_reader :fields, :dimensions, :tokens

      # `tokens` is what the caller gave, if anything.
      def initialize(snapshot, tokens)
        kind, weights, dimensions = snapshot.schema
        @names = weights.map { _1.first.to_sym }
        @fields = @names.zip(weights.map(&:last)).to_h.freeze unless weights.empty? || @names == [:""]
        @scored = weights.each_index.select { weights[_1].last.positive? }
        @places = places_by_name
        @dimensions = dimensions.nonzero?
        @tokens = settle(kind, tokens)
      end

      # The block names the record at a place in the list.
      def pack(records)
        texts = []
        vectors = (String.new if @dimensions)
        records.each_with_index do |record, place|
          record = take_vector(record, vectors) { yield place } if vectors
          first = texts.size
          append_texts(texts, record) { yield place }
          @scored.each { texts << given_tokens(texts[first + _1]) } if @given
        end
        [texts, vectors, true]
      end

      def unpack(texts, vector)
        return @dimensions ? vector : texts.first unless @fields

        record = @names.zip(texts).to_h { |name, text| [name, (text unless text.empty?)] }
        @dimensions ? record.merge(VECTOR => vector) : record
      end

      # For each condition, the field's place and the texts that will do.
      def filter(where)
        return [] if where.nil?
        raise TypeError, "where must be a Hash of field to value, not #{where.class}" unless where.is_a?(Hash)

        where.map do |name, wanted|
          values = wanted.is_a?(Enumerable) && !wanted.is_a?(Range) && !wanted.is_a?(Hash) ? wanted.to_a : [wanted]
          [place(name) { "where:" }, values.map { |value| text(value) { "the #{name} in where:" } }]
        end
      end

      def token_key(field, token) = @fields ? [@names[field], token] : token

      private

      def places_by_name = @fields.to_h.keys.each_with_index.flat_map { |name, at| [[name, at], [name.name, at]] }.to_h

      def settle(kind, tokens)
        @given = kind == "given"
        return kind.to_sym if !@given && [nil, kind.to_sym].include?(tokens)
        return tokens if @given && (tokens.nil? || tokens.respond_to?(:call))

        raise ArgumentError, "this index was made with #{@given ? "a callable for its tokens" : "tokens: :#{kind}"}; " \
                             "to use others, build it again"
      end

      # Gives what is left of the record.
      def take_vector(record, vectors, &)
        is_hash = record.is_a?(Hash)
        vector = is_hash ? record[VECTOR] || record[VECTOR.name] : record
        raise ArgumentError, "#{yield} has no #{VECTOR}:, which an index of vectors needs" if is_hash && !vector

        Dense.append(vectors, vector, @dimensions, &)
        is_hash ? record.except(VECTOR, VECTOR.name) : {}
      end

      def append_texts(texts, record, &)
        return texts << record unless @fields || @dimensions
        unless record.respond_to?(:each_pair)
          raise TypeError, "#{yield} is #{record.class}; expected a Hash with #{@names.join(", ")}"
        end

        first = texts.size
        texts.fill("", first, @names.size)
        record.each_pair { |name, value| texts[first + place(name, &)] = text(value) { "the #{name} of #{yield}" } }
      end

      def place(name)
        @places.fetch(name) do
          known = @fields ? "its fields are #{@names.join(", ")}" : "it has none"
          raise ArgumentError, "#{yield} has #{name.inspect}, which is not a field of this index: #{known}. Leave " \
                               "it out, or declare it in fields:, with the weight 0 if it is only to filter by"
        end
      end

      def text(value)
        return value if value.is_a?(String)
        return value.to_s unless value.is_a?(Enumerable)

        raise TypeError, "#{yield} is #{value.class}; expected one value, such as a String or a number"
      end

      # What is not a String is left for the native code to refuse.
      def given_tokens(text)
        raise Error, "this index takes its tokens from a callable; give it as Index.load(path, tokens:)" unless @tokens
        return "" unless text.is_a?(String) && !text.empty?

        tokens = @tokens.call(text)
        raise TypeError, "tokens: must give an Array, not #{tokens.class}" unless tokens.is_a?(Enumerable)

        tokens.filter_map { terminated(_1.to_s) }.to_a.join
      end

      def terminated(token)
        token = token.encode("UTF-8") unless token.encoding.ascii_compatible?
        raise ArgumentError, "the token #{token.inspect} has a NUL character; remove it" if token.include?("\0")

        "#{token}\0" unless token.empty?
      end
    end
    private_constant :Layout
  end
end
