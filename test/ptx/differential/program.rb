# frozen_string_literal: true

require "rubycu"

module Differential
  # A form that takes a kernel of its own, since it involves a whole warp or a texture. `run` gives a DeviceArray.
  # Without a `bound` it must give the GPU's bits, and with one it must be within that of the GPU's numbers.
  Program = Struct.new(:code, :bound, :run) do
    def result = ""
    def sources = []
    def compute = bound ? run.call.cast(:float64).to_binary : run.call.to_binary

    def differences(ours, theirs)
      pairs = [ours, theirs].map { _1.unpack(bound ? "E*" : "C*") }.transpose
      # The CPU device has an H200's own arithmetic, but for blends of signed bytes.
      allowed = SGC.gpu? || code.include?("of int8") ? bound.to_f : 0
      pairs.each_with_index.filter_map do |(our, their), index|
        "#{code} gave #{our} at #{index}, and the GPU #{their}" unless our == their || (our - their).abs <= allowed
      end
    end
  end

  # Seeded numbers for programs.
  module Samples
    RANGES = { int8: -128..127, uint8: 0..255, int16: -32_768..32_767, uint16: 0..65_535,
               int32: -(2**31)...(2**31), uint32: 0...(2**32) }.freeze

    # Floats are within ±2, and many are far smaller.
    def self.of(dtype, *shape, seed:)
      rng = Random.new(seed)
      values = Array.new(shape.reduce(:*)) do
        RANGES.key?(dtype) ? rng.rand(RANGES[dtype]) : rng.rand(-2.0..2.0) / (1 << [0, 0, 0, 3, 11][rng.rand(5)])
      end
      SGC::CU::DeviceArray.from(values, dtype:, shape:)
    end
  end
end
