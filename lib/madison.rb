# frozen_string_literal: true

require "sgc/cu"

# Exact all-pairs similarity of sparse and dense vectors, on a GPU or on every core. Begin at {Matrix} for a list that
# is compared once, at {Index} for records that come and go, or at {Madison.link} to match two lists.
module Madison
end

require "madison/error"
require "madison/index"
require "madison/link"
require "madison/matrix"
