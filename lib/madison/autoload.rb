# frozen_string_literal: true

# What the first mention of Madison loads after `require "rubycu"`. That mention may be the `module Madison` of one of
# its own files, so requiring them here would go in a circle.
module Madison
  autoload :Comparable, "madison/comparable"
  autoload :Dimension, "madison/dimension"
  autoload :Error, "madison/error"
  autoload :Index, "madison/index"
  autoload :Matrix, "madison/matrix"
  autoload :Neighbors, "madison/neighbors"
end

require "madison/link"
