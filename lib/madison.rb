# frozen_string_literal: true

require "sgc/cu"

# Exact all-pairs similarity of sparse and dense vectors, on a GPU or on every core. Begin at {Matrix} for a list that
# is compared once, or at {Index} for records that come and go.
module Madison
end

require "madison/error"
require "madison/index"
require "madison/matrix"
