# frozen_string_literal: true

require_relative "reference"

# Random records, and the scores that an index should give them, from the definition in the docs.
module IndexHelper
  include Reference

  FIELDS = { name: 3, city: 1, note: 0.5, kind: 0 }.freeze

  def word(range) = "w#{(range**rng.rand).floor}"
  def words(count, range) = Array.new(rng.rand(count)) { word(range) }.join(" ")
  def record = { name: words(0..4, 60), city: words(0..1, 5), note: words(0..6, 200), kind: rng.rand(3) }
  def records(count) = Array.new(count) { [_1.even? ? _1 : "id#{_1}", record] }.to_h
  def index_of(records, fields: FIELDS) = Madison::Index.new(fields:, tokens: :words).add_all(records)

  # Gives a lambda of two records. Token weights come from `fitted`.
  def scorer(fitted)
    counts = FIELDS.keys.to_h { |field| [field, fitted.values.flat_map { _1[field].to_s.split.uniq }.tally] }
    units = Hash.new do |known, (field, text)|
      vector = text.split.tally.to_h do |token, count|
        [token, count * (Math.log((1.0 + fitted.size) / (1 + counts[field].fetch(token, 0))) + 1)]
      end
      known[[field, text]] = vector.transform_values { _1 / Math.sqrt(vector.values.sum { |value| value**2 }) }
    end
    lambda do |a, b|
      shared = FIELDS.select { |field, weight| weight.positive? && [a, b].none? { _1[field].to_s.empty? } }
      total = shared.sum do |field, weight|
        weight * units[[field, a[field]]].sum { |token, value| value * units[[field, b[field]]].fetch(token, 0) }
      end
      total.fdiv([shared.values.sum, FIELDS.values.max].max)
    end
  end

  # `exact` has the true score of each id that may be found, in the index's order.
  def assert_best(exact, found, k)
    assert_empty(found.reject { |id, score| (exact.fetch(id) - score).abs < 1e-6 })
    places = exact.keys.each_with_index.to_h
    assert_equal found.uniq.sort_by { |id, score| [-score, places[id]] }, found
    assert_equal [k, exact.values.count(&:positive?)].min, found.size
    assert_operator exact.except(*found.map(&:first)).values.max || 0, :<, (found.last&.last || 0) + 1e-6
  end
end
