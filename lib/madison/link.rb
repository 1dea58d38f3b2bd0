# frozen_string_literal: true

# This file is loaded with the first mention of Madison, so it leaves the rest until it is needed.
module Madison
  autoload :Links, "madison/links"

  # Finds the records of two lists that are the same thing. Each record gets at most one partner, best pairs first.
  # Other threads run meanwhile, and Ctrl-C or Timeout ends it.
  #
  # @example
  #   links = Madison.link(["Acme Plumbing Ltd", "Zenith Books"], ["ACME plumbing", "Blue Fern"])
  #   links           # => [[0, 0, 0.78...]]
  #   links.min_score # => the threshold that was chosen
  #
  # @param left [Enumerable<String, Hash, Array, nil>] the values of a Hash or an Array are joined, unless `fields:`
  #   names some
  # @param right [Enumerable<String, Hash, Array, nil>]
  # @param many [Boolean] gives every pair that reaches the threshold
  # @param min_score [Numeric, :auto, nil] left out, it is chosen from the data
  # @param fields [Hash{Object => Numeric}, Array, nil] the keys to score one by one, and their weights
  # @param same [Object, Array, nil] the keys in which two records must agree, but for case and spacing
  # @param tokens [:words, :trigrams, :names, nil] left out, the trigrams of `:names` are mixed with whole words
  # @option options [:native, :cuda] :engine (the quicker for the size of the job)
  # @option options [:all, Array<Integer>] :devices (the current one) the GPUs that share the work
  # @option options [Integer] :memory (1 GiB) the budget in bytes for vectors and their index
  # @yieldparam done [Integer] about twenty times a second; it starts again once the threshold is chosen
  # @yieldparam total [Integer]
  # @return [Links] an Array of `[i, j, score]`, in the order of `left`
  # @raise [ArgumentError, TypeError] for a record that is not text, or a key that no record has
  def self.link(left, right, many: false, min_score: nil, fields: nil, same: nil, tokens: nil, **options, &progress)
    Links.between(left, right, { fields:, same: }, min_score, progress, many:, tokens:, **options)
  end
end
