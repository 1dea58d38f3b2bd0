# frozen_string_literal: true

module Madison
  class Index
    # What {Index#top_k} found. It reads as a Hash of each id to its list of `[other_id, score]`, best first, but the
    # lists stay packed, at eight bytes a neighbour, until they are read.
    class Neighbors
      include Enumerable

      # @return [Array<String, Integer>] the ids that have lists, in the index's order
      attr_reader :ids
      alias keys ids

      private_class_method :new, :allocate

      # @api private
      def initialize(native, query_ids, other_ids)
        @native = native
        @first, past = native.rows
        @ids = query_ids[@first...past].freeze
        @other_ids = other_ids
        @memo = {}
      end

      # @param id [String, Integer]
      # @return [Array<Array(Object, Float)>, nil] nil for an id that is not among {#ids}
      def [](id) = places[id]&.then { list(_1) }

      # @param id [String, Integer]
      # @return [Array<Array(Object, Float)>]
      # @raise [KeyError] for an id that is not among {#ids}
      def fetch(id) = list(places.fetch(id))

      # @param id [String, Integer]
      # @return [Boolean] whether it is among {#ids}
      def key?(id) = places.key?(id)

      # @yieldparam id [String, Integer]
      # @yieldparam list [Array<Array(Object, Float)>]
      # @return [self, Enumerator]
      def each
        return enum_for(:each) { size } unless block_given?

        ids.each_with_index { |id, place| yield [id, list(place)] }
        self
      end

      # @return [Array<Array<Array(Object, Float)>>] each id's list
      def values = Array.new(size) { list(_1) }

      # @return [Integer] the number of lists
      def size = ids.size
      alias length size

      # @return [Boolean] whether there are no lists
      def empty? = ids.empty?

      # @return [Boolean] whether `other`, which may be a Hash, has the same lists for the same ids
      def ==(other) = (other.is_a?(Neighbors) || other.is_a?(Hash)) && to_h == other.to_h

      # @return [String]
      def inspect = "#<#{self.class} ids=#{size} neighbors=#{@native.total}>"

      private

      def places = @memo[:places] ||= ids.each_with_index.to_h
      def list(place) = @native.list(@first + place).each { |match| match[0] = @other_ids[match[0]] }
    end
  end
end
