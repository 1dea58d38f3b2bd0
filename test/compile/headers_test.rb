# frozen_string_literal: true

require_relative "compile_helper"

class HeadersTest < Minitest::Test
  include CompileHelper

  C_HEADERS = %w[assert float inttypes limits math stdarg stddef stdint stdio stdlib string time].freeze
  EVERY_HEADER = (C_HEADERS.flat_map { |name| ["#{name}.h", "c#{name}"] } + ["stdbool.h"])
                 .map { |name| "#include <#{name}>\n" }.join
  VALUES = {
    "sizeof(int8_t) + sizeof(uint16_t) + sizeof(std::int32_t) + sizeof(uintptr_t)" => 15,
    "INT8_MIN" => -128, "INT32_MIN" => -(2**31), "UINT32_MAX" => (2**32) - 1, "INT64_MIN" => -(2**63),
    "UINT64_MAX >> 32" => (2**32) - 1, "INT64_C(1) << 40" => 2**40, "SIZE_MAX >> 60" => 15, "CHAR_BIT" => 8,
    "FLT_MAX" => (2 - (2.0**-23)) * (2.0**127), "FLT_MIN" => 2.0**-126, "FLT_EPSILON" => 2.0**-23,
    "DBL_MAX" => Float::MAX, "DBL_MIN" => Float::MIN, "DBL_EPSILON" => Float::EPSILON,
    "M_PI" => Math::PI, "M_SQRT2" => Math.sqrt(2), "-INFINITY" => -Float::INFINITY, "std::isnan(NAN)" => 1,
    "std::sqrt(9.0f)" => 3, "offsetof(double2, y)" => 8
  }.freeze

  def test_the_small_c_headers_have_the_standard_values
    stores = VALUES.keys.map { |expression| "*out++ = #{expression};" }.join("\n")
    mod = CUModule.compile("#{EVERY_HEADER}constexpr float x = -INFINITY;\n__global__ void k(double* out) {#{stores}}")
    out = Float64Buffer.new(VALUES.size, page_locked: true)
    mod.function("k").call(out, grid: 1, block: 1)
    mod.context.synchronize

    assert_equal VALUES, VALUES.keys.zip(out.to_a).to_h
  end

  def test_half_precision
    assert_equal 1.75, evaluate("__half2float(__hadd(__half(1.5f), __half(0.25f)))", "#include <cuda_fp16.h>")
  end

  def test_cuda_h_and_the_runtime_header_can_be_included
    assert_operator evaluate("CUDA_VERSION", "#include <cuda.h>\n#include <cuda_runtime.h>"), :>=, 12_000
  end

  def test_the_c_headers_mix_with_libcudacxx
    found = native.nvrtc(nil).last.any? { |dir| File.file?("#{dir}/cuda/std/cstdint") }
    skip "libcu++ is not installed; `sgc-cuda install-nvrtc` adds it" unless found
    theirs = %w[cooperative_groups.h cuda/std/cstdint cuda/std/limits].map { |name| "#include <#{name}>\n" }.join

    [EVERY_HEADER + theirs, theirs + EVERY_HEADER].each do |preamble|
      assert_equal 128, evaluate("cuda::std::numeric_limits<int8_t>::max() + (int64_t)1", preamble)
    end
  end

  def test_a_header_of_the_users_hides_ours
    write("stdint.h", "#define MINE 9\n")

    assert_equal 9, evaluate("MINE", "#include <stdint.h>", include_paths: [@dir])
    assert_equal 9, result(CUModule.compile_file(write("k.cu", storing("MINE", '#include "stdint.h"'))))
  end
end
