# frozen_string_literal: true

require "madison/index/neighbors"
require "madison/search"

module Madison
  class Index
    # An index's records at one moment as numbered rows, and the way back from results to their ids.
    #
    # @api private
    class Listing
      attr_reader :query_ids

      # `queries` is a snapshot whose records are looked for in `snapshot`; without it, they are its own.
      def initialize(snapshot, filter, queries = nil)
        @ids, corpus, query_ids, *rest = queries ? snapshot.listing_for(queries, filter) : snapshot.listing(filter)
        @query_ids = query_ids || @ids
        @rows = [corpus, *rest]
      end

      def search(min_score:, engine: nil, devices: nil, rows: nil, memory: nil)
        Search.new(*@rows, min_score:, engine:, devices:, rows:, memory:)
      end

      def neighbors(found) = Neighbors.__send__(:new, found, @query_ids, @ids)
      def groups(found) = found.each { |group| group.map! { @ids[_1] } }

      def pairs(found)
        Enumerator.new { |named| found.each { |i, j, score| named << [@query_ids[i], @ids[j], score] } }
      end
    end
    private_constant :Listing
  end
end
