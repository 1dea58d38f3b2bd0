# frozen_string_literal: true

require "sgc/cu"

# Exact all-pairs similarity of sparse vectors, on a GPU or on every core. Begin at {Matrix}.
module Madison
end

require "madison/error"
require "madison/matrix"
