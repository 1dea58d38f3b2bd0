# frozen_string_literal: true

require_relative "helper"

# Correct code raises nothing under strict checks: CUB, cooperative groups, locks, fences and decoupled look-back.
class PtxLibrariesTest < Minitest::Test
  include PtxHelper

  NAMES = File.read(File.join(ROOT, "test/fixtures/ptx/libraries.cu")).scan(/^KERNEL\((\w+)\)/).flatten.freeze

  NAMES.product(%i[optimised debug]) do |name, build|
    define_method("test_#{name}_#{build}") do
      values = random_ints((3 * 128) + rng.rand(33..63))
      out = DeviceArray.empty(values.size, dtype: :int32)
      work = zeros(16)
      kernel("libraries.cu", name, build)
        .call(ints(values), out, work, values.size, grid: 4, block: 128, cooperative: name.include?("grid_sync"))
      case name
      when /\Asum/ then assert_equal values.sum, work[0]
      when /\Ascan/ then assert_equal values.each_index.map { values[0.._1].sum }, out.to_a
      else assert_equal values.each_slice(128).flat_map(&:sort), out.to_a
      end
    end
  end
end
