# frozen_string_literal: true

require "madison/columns"
require "madison/linker"

module Madison
  # What {Madison.link} found: an Array of `[i, j, score]` that also knows its threshold and what was left over.
  class Links < Array
    # @return [Float] the least score that counted, whether it was given or chosen
    attr_reader :min_score

    # @api private
    def self.between(left, right, keys, min_score, progress, **options)
      least = Options.min_score(min_score) unless [nil, :auto].include?(min_score)
      raise ArgumentError, "min_score is #{least}, but no score is above 1; for 80%, write 0.8" if least.to_f > 1

      columns = Columns.new(**keys)
      lists = { left:, right: }.map { |name, records| columns.of(records, name) }
      linker = Linker.new(lists, weights: columns.weights, **options)
      least ||= linker.threshold(progress)
      new(linker.links(least, progress), least, lists.map { _1.dig(0, 0).size }, linker.comparison)
    end

    # @api private
    def initialize(links, min_score, sizes, comparison)
      super(links)
      @min_score = min_score
      @sizes = sizes
      @comparison = comparison
    end

    # @return [Array<Integer>] the places in `left` of the records that have no partner
    def unmatched_left = unmatched(0)

    # @return [Array<Integer>] the same for `right`
    def unmatched_right = unmatched(1)

    # The words of a link's left record that count, each with its part of the score, largest first.
    #
    # @param link [Array(Integer, Integer, Float)] one of these
    # @return [Hash{String => Float}]
    def explain(link)
      unless link in [Integer => i, Integer => j, Float => score]
        raise TypeError, "expected a link such as [0, 2, 0.9], not #{link.inspect}"
      end
      unless [i, j].zip(@sizes).all? { |place, size| place.between?(0, size - 1) }
        raise IndexError, "#{link.inspect} is not within lists of #{@sizes.join(" and ")} records"
      end
      raise Error, "these links have been through Marshal, which leaves out the texts; link again" unless @comparison

      @comparison.explain(i, j).to_h.transform_values { _1 * score }
    end

    private

    def marshal_dump = [to_a, @min_score, @sizes]
    def marshal_load(state) = initialize(*state, nil)

    def unmatched(side)
      linked = Array.new(@sizes[side], false)
      each { linked[_1[side]] = true }
      linked.each_index.reject { linked[_1] }
    end
  end
end
