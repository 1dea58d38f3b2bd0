# frozen_string_literal: true

require_relative "helper"

# Asynchronous copies into shared memory.
class AsyncCopyTest < Minitest::Test
  include CudaHelper

  UNAWAITED = /meets the asynchronous copy by thread .* \(\S*copies.cu:\d+.*has not been waited for/
  BUGS = [UNAWAITED, UNAWAITED, UNAWAITED, /race.*__syncthreads/, /race: nothing orders this asynchronous copy/,
          /out-of-bounds asynchronous copy.*allocation/, /out-of-bounds asynchronous copy.*shared variable box/].freeze

  def setup = needs_capability(8)

  def test_each_way_to_copy_and_wait
    ways = { "primitives" => [0], "with_groups" => [], "with_barrier" => [], "with_pipeline" => [] }
    [[], ["-arch=compute_90"], ["-G"]].product(ways.to_a) do |options, (name, bug)|
      next if gpu? && options.any?

      values = ints(3, 96)
      out = zeros(3, 96, dtype: :int32)
      kernel("copies.cu", name, options:).call(values, out, *bug, block: 96)
      assert_equal values.to_a.map(&:reverse), out.to_a, "#{name} #{options}"
    end
  end

  def test_the_cpu_device_finds_each_missing_step
    BUGS.each.with_index(1) do |report, bug|
      assert_reported(report) { kernel("copies.cu", "primitives").call(ints(3, 96), ints(3, 96), bug, block: 96) }
    end
  end

  def test_without_race_checks_a_copy_still_lands_only_at_its_wait
    cpu_only "a GPU's copy may land at any time"
    out = in_process(<<~RUBY, env: { "SGC_CPU_RACE_CHECK" => "0", "SGC_CPU_CHECKS" => "warn" })
      require "rubycu"
      values = SGC::CU::DeviceArray.ones(3, 96, dtype: :int32)
      SGC::CU::CUModule.compile_file(#{fixture("cuda", "copies.cu").dump}).function("primitives").call(values, values, 1, block: 96)
      print values.to_binary.bytes.uniq
    RUBY
    assert_equal "[205]", out
  end
end
