# frozen_string_literal: true

require "sgc/cu"
require "sgc/linalg/matrices"
require "sgc/linalg/solving"
require "sgc/linalg/factoring"
require "sgc/linalg/singular_values"
require "sgc/linalg/norms"
require "sgc/linalg/symmetric_elimination"
require "sgc/linalg/elimination"
require "sgc/linalg/functions"

module SGC
  # Linear algebra on {CU::DeviceArray}s or nested Arrays, with the results of `numpy.linalg` in the same order.
  #
  # Matrices are the last two axes, and any before them are a batch. Integers are worked on as float64, and float16
  # and bfloat16 as float32. Each function waits for the device. See docs/science.md.
  #
  # @example
  #   SGC::Linalg.solve([[3, 1], [1, 2]], [9, 8]).to_a # => [2.0, 3.0]
  module Linalg
    # A matrix that has no such result.
    class Error < ArgumentError; end

    # A matrix that has no inverse, as far as its precision can tell.
    class SingularMatrixError < Error; end

    # A matrix that has no Cholesky factor.
    class NotPositiveDefiniteError < Error; end
  end
end
