# frozen_string_literal: true

require "sgc/cu"

module SGC
  # The classes of Numo::NArray, with its behaviour, over the engine of {CU::DeviceArray}. Small arrays are worked on by
  # the host, and large ones by a GPU if there is one. See docs/numo.md.
  #
  # @example
  #   a = SGC::Numo::DFloat.new(2, 3).seq
  #   (a * 2).sum(axis: 0).to_a # => [6.0, 10.0, 14.0]
  module Numo
    Arrays = Native::Arrays
    Roam = Native::Roam
    private_constant :Arrays, :Roam

    autoload :Linalg, "sgc/numo/linalg"
  end
end

%w[
  narray nesting casting creation indexing shaping joining editing triangles products iteration inspection binary
  operating axes numeric ordered integers floats types bit objects object_arithmetic object_reductions nmath
].each { |part| require "sgc/numo/#{part}" }
