# frozen_string_literal: true

# Ridge regression, with the penalty chosen on held-out rows, written for Numo. It runs on that, or on this gem:
#
#   ruby -Ilib -rsgc/numo/replace examples/numo/ridge.rb [ROWS]

require "numo/narray"
require "numo/linalg"
require_relative "blobs"

def with_bias(x) = Numo::DFloat.hstack([x, Numo::DFloat.ones(x.shape[0], 1)])

def fit(x, y, penalty)
  Numo::Linalg.solve(x.transpose.dot(x) + (Numo::DFloat.eye(x.shape[1]) * penalty), x.transpose.dot(y))
end

# The weights that predict the last fifth of the rows best, from the others.
def ridge(x, y, penalties: [0.01, 0.1, 1, 10, 100])
  features = with_bias((x - x.mean(axis: 0)) / x.stddev(axis: 0))
  cut = x.shape[0] * 4 / 5
  candidates = penalties.map { |penalty| fit(features[0...cut, true], y[0...cut], penalty) }
  candidates.min_by { |weights| ((features[cut.., true].dot(weights) - y[cut..])**2).mean }
end

if $PROGRAM_NAME == __FILE__
  x, labels = blobs(Integer(ARGV.fetch(0, 1000)))
  p ridge(x, Numo::DFloat.cast(labels))
end
