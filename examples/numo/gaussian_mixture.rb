# frozen_string_literal: true

# A mixture of Gaussians, fitted by expectation and maximization, written for Numo. It runs on that, or on this gem:
#
#   ruby -Ilib -rsgc/numo/replace examples/numo/gaussian_mixture.rb [ROWS]

require "numo/narray"
require "numo/linalg"
require_relative "blobs"

# The share that each component has in each row.
def memberships(x, weights, means, covariances)
  scores = Numo::DFloat.zeros(x.shape[0], weights.size)
  covariances.each_with_index do |covariance, component|
    centred = x - means[component, true]
    distances = (centred.dot(Numo::Linalg.inv(covariance)) * centred).sum(axis: 1)
    scores[true, component] = Math.log(weights[component]) - ((Math.log(Numo::Linalg.det(covariance)) + distances) / 2)
  end
  likelihoods = Numo::NMath.exp(scores - scores.max(axis: 1, keepdims: true))
  likelihoods / likelihoods.sum(axis: 1, keepdims: true)
end

def gaussian_mixture(x, count, steps: 10)
  identity = Numo::DFloat.eye(x.shape[1])
  weights = Numo::DFloat.ones(count) / count
  means = x[0...count, true]
  covariances = [identity] * count
  steps.times do
    shares = memberships(x, weights, means, covariances)
    totals = shares.sum(axis: 0)
    weights = totals / x.shape[0]
    means = shares.transpose.dot(x) / totals.expand_dims(1)
    covariances = Array.new(count) do |component|
      centred = x - means[component, true]
      ((centred.transpose * shares[true, component]).dot(centred) / totals[component]) + (identity * 1e-6)
    end
  end
  means
end

if $PROGRAM_NAME == __FILE__
  x, = blobs(Integer(ARGV.fetch(0, 1000)))
  p gaussian_mixture(x, 4)
end
