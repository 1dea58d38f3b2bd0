# frozen_string_literal: true

require_relative "helper"

# A kernel's `printf` writes what C's does.
class PtxPrintfTest < Minitest::Test
  include PtxHelper

  CASES = {
    '"%d|%5d|%-5d|%05d|%+d|%.3d", -1, 42, 42, -42, 7, 7' => "-1|   42|42   |-0042|+7|007",
    '"%u %x %#X %#o %hd", -1, 255, 255, 8, 65535' => "4294967295 ff 0XFF 010 -1",
    '"%d %lld %c %llu", 1, -5000000000LL, 65, ~0ULL' => "1 -5000000000 A 18446744073709551615",
    '"%s|%6s|%-6s|%.2s|100%%", "one", "two", "six", "three"' => "one|   two|six   |th|100%",
    '"%f %.0f %8.2f %e %.1E", 1.5f, 2.5, -3.14159, 12345.678, 0.00012' => "1.500000 2    -3.14 1.234568e+04 1.2E-04",
    '"%g %g %g %g %#g %G", 0.0001, 0.00001, 100000.0, 1e6, 1.0, 1e-10' => "0.0001 1e-05 100000 1e+06 1.00000 1E-10",
    '"%a %.1a %f %5f", 0.75, 1.99, 1 / zero, -1 / zero' => "0x1.8p-1 0x2.0p+0 inf  -inf",
    '"%p", (void*)0x1234' => "0x1234"
  }.freeze

  def test_formats
    calls = CASES.keys.map { |arguments| "printf(#{arguments}); printf(\"\\n\");" }.join("\n")
    assert_equal CASES.values, output_of(calls, 1)
  end

  def test_every_thread_prints
    assert_equal Array.new(70) { |i| "thread #{i}" }.sort, output_of('printf("thread %d\n", threadIdx.x);', 70).sort
  end

  private

  def output_of(body, threads)
    in_process(<<~RUBY).lines(chomp: true)
      require "rubycu"
      source = #{"extern \"C\" __global__ void k(double zero, int* done) { #{body} }".dump}
      done = SGC::CU::DeviceArray.zeros(1, dtype: :int32)
      SGC::CU::CUModule.compile(source).function("k").call(0, done, grid: 1, block: #{threads})
      done.to_a
    RUBY
  end
end
