# frozen_string_literal: true

require "madison/index"

module Madison
  class Batch
    # The search that a plan describes: one band of it as bytes, and all the bands as one result.
    #
    # @api private
    class Work
      # A worker keeps the index of its latest batch, so that it is read and uploaded once for all the bands.
      @latest = nil
      @loading = Mutex.new

      def self.for(plan, index_path)
        @loading.synchronize do
          @latest = new(plan, index_path) unless @latest&.plan == plan
          @latest
        end
      end

      attr_reader :plan

      def initialize(plan, index_path)
        @plan = plan
        @listing = Index.load(index_path).__send__(:listing, plan[:where])
      end

      def size = @listing.query_ids.size

      def band(number)
        rows = (size * number / plan[:bands])...(size * (number + 1) / plan[:bands])
        search = @listing.search(rows:, min_score: plan[:min_score], engine: plan[:engine]&.to_sym, memory: plan[:memory])
        case plan[:task]
        when "top_k" then search.top_k(plan[:k], nil).dump
        when "groups" then search.groups(nil).flat_map { [_1.size, *_1] }.pack("L<*")
        else search.enum_for(:each_band).map(&:dump).then { _1.empty? ? "" : Native::MadisonNeighbors.load(_1).dump }
        end
      end

      # `bands` is an Enumerator of their bytes, in order.
      def merge(bands)
        case plan[:task]
        when "top_k" then @listing.neighbors(Native::MadisonNeighbors.load(bands.to_a))
        when "groups" then @listing.groups(Native::MadisonSearch.join_groups(bands.flat_map { lists(_1) }, size))
        else @listing.pairs(enum_for(:each_pair, bands))
        end
      end

      private

      def each_pair(bands, &)
        bands.each { Native::MadisonNeighbors.load([_1]).each_pair(true, &) unless _1.empty? }
      end

      def lists(bytes)
        words = bytes.unpack("L<*")
        [].tap { |lists| lists << words.shift(words.shift) until words.empty? }
      end
    end
    private_constant :Work
  end
end
