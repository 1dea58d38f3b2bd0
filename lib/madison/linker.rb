# frozen_string_literal: true

require "madison/error"
require "madison/native"
require "madison/options"

module Madison
  # Two lists that are being linked. {Madison.link} and the `link` command both work through it.
  #
  # @api private
  class Linker
    # Links down to this score are shown beside those that were taken.
    REVIEWED = 0.1

    attr_reader :comparison

    # A list is a file's native records, or what {Columns#of} gives.
    def initialize(lists, weights:, many:, tokens:, engine: nil, devices: nil, memory: nil)
      tokens &&= Options.choice(:tokens, tokens, Options::TOKENS).name
      settings = { many:, memory: Options.memory(memory), cuda: Options.cuda(engine, devices),
                   devices: Options.devices(devices) }
      @many = many
      @comparison = Native::MadisonComparison.fit(lists, weights, tokens)
      @native = Native::MadisonLinker.build(@comparison, settings)
    end

    def threshold(progress) = reporting(progress) { @native.threshold(_1) }
    def links(min_score, progress) = reporting(progress) { @native.links(min_score, nil, _1) }

    # The links that a lower threshold would add to those `taken`.
    def rejected(taken, min_score, progress)
      return [] if min_score <= REVIEWED

      lowest = [min_score, *taken.map(&:last).min].min
      all = reporting(progress) { @native.links(REVIEWED, (Native::MadisonLinker::DEPTH if @many), _1) }
      all.select { _1.last < lowest }
    end

    private

    def reporting(progress)
      last = 1
      tick = proc { |done, total| progress.call(done, last = total) if done < total } if progress
      yield(tick).tap { progress&.call(last, last) }
    end
  end
  private_constant :Linker
end
