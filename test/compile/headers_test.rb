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

  def test_names_that_nvcc_knows_need_no_include
    { "sizeof(uint) + sizeof(ushort) + sizeof(ulong)" => 14, "(int64_t)INT_MAX + 1" => 2**31, "INT_MIN" => -(2**31),
      "(uint8_t)UINT32_MAX" => 255, "-INFINITY" => -Float::INFINITY, "isnan(NAN)" => 1, "M_PI" => Math::PI,
      "DBL_EPSILON" => Float::EPSILON }.each { |code, value| assert_equal value, evaluate(code), code }
    declarations = "template <uint N> static inline __device__ const ulong f(const ushort& n) { return N * n; }"
    assert_equal 6, evaluate("f<2>(3)", declarations)
    assert_equal 4, result(CUModule.compile("template <class T> #{storing("sizeof(T)")}"), "k<uint>")
  end

  def test_a_sources_own_definitions_of_those_names_stand
    own = "typedef char uint;\ntypedef long int64_t;\nconstexpr int M_PI = 3;\n#define NAN 5\n"
    mod = CUModule.compile(storing("sizeof(uint) + sizeof(int64_t) + M_PI + NAN + (uint32_t)M_E", own))
    assert_equal [19, ""], [result(mod), mod.log]
  end

  def test_limits_and_type_traits
    headers = "#include <limits>\n#include <type_traits>\n#include <utility>\n#include <cmath>\nusing namespace std;"
    assert_equal 32_767 + 1 + 2 + 3,
                 evaluate("numeric_limits<short>::max() + std::is_same<int, std::remove_cv_t<const int>>::value + " \
                          "std::pair<int, int>(1, 2).second + std::sqrt(9.0)", headers)
  end

  def test_constants_do_not_block_an_instance_and_variables_that_it_uses_do
    mod = CUModule.compile(<<~CUDA)
      #include <cuda/std/complex>
      constexpr int SCALE = 10;
      template <class T> struct Lanes { static constexpr int count = 16 / sizeof(T); };
      __device__ int total;
      __noinline__ __device__ int next() { return ++total; }
      __global__ void plain(double* out) { *out = Lanes<float>::count * SCALE + next(); }
      template <class T> __global__ void pure(double* out) { *out = Lanes<T>::count * SCALE; }
      template <class T> __global__ void counting(double* out) { *out = next(); }
    CUDA
    assert_equal [41, 80], %w[plain pure<short>].map { result(mod, _1) }
    assert_raises_with(CUReferenceNotFoundError, "variable total", "instantiate:") { mod.function("counting<int>") }
  end
end
