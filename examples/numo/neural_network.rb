# frozen_string_literal: true

# A classifier with one hidden layer, trained by gradient descent, written for Numo. It runs on that, or on this gem:
#
#   ruby -Ilib -rsgc/numo/replace examples/numo/neural_network.rb [ROWS]

require "numo/narray"
require_relative "blobs"

def softmax(scores)
  powers = Numo::NMath.exp(scores - scores.max(axis: 1, keepdims: true))
  powers / powers.sum(axis: 1, keepdims: true)
end

# Weights that look random, and are the same everywhere.
def starting_weights(*shape) = Numo::NMath.sin(Numo::DFloat.new(*shape).seq**2) * 0.3

def gradients(x, wanted, (first, first_bias, second, second_bias))
  hidden = (x.dot(first) + first_bias).clip(0, nil)
  errors = (softmax(hidden.dot(second) + second_bias) - wanted) / x.shape[0]
  blame = errors.dot(second.transpose) * (hidden > 0) # rubocop:disable Style/NumericPredicate
  [x.transpose.dot(blame), blame.sum(axis: 0), hidden.transpose.dot(errors), errors.sum(axis: 0)]
end

# The two matrices and their biases.
def neural_network(x, labels, width: 32, steps: 20)
  classes = labels.max + 1
  wanted = Numo::DFloat.eye(classes)[labels, true]
  weights = [starting_weights(x.shape[1], width), Numo::DFloat.zeros(width),
             starting_weights(width, classes), Numo::DFloat.zeros(classes)]
  steps.times { weights = weights.zip(gradients(x, wanted, weights)).map { |old, gradient| old - (0.1 * gradient) } }
  weights
end

if $PROGRAM_NAME == __FILE__
  x, labels = blobs(Integer(ARGV.fetch(0, 1000)))
  first, first_bias, second, second_bias = neural_network(x, labels)
  guesses = ((x.dot(first) + first_bias).clip(0, nil).dot(second) + second_bias).argmax(axis: 1)
  puts format("%.1f%% of the rows are classified rightly", guesses.eq(labels).count * 100.0 / labels.size)
end
