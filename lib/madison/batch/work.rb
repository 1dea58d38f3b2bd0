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
        search = search_of(number)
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
        else @listing.pairs(pairs(bands))
        end
      end

      private

      def search_of(number)
        first, past = [number, number + 1].map { size * _1 / plan[:bands] }
        @listing.search(rows: first...past, engine: plan[:engine]&.to_sym, **plan.slice(:min_score, :memory))
      end

      def pairs(bands)
        Enumerator.new do |all|
          bands.each { Native::MadisonNeighbors.load([_1]).each_pair(true, &all) unless _1.empty? }
        end
      end

      def lists(bytes)
        words = bytes.unpack("L<*")
        [].tap { |lists| lists << words.shift(words.shift) until words.empty? }
      end
    end
    private_constant :Work
  end
end
