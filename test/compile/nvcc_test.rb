# frozen_string_literal: true

require_relative "compile_helper"

# Files with host code, through nvcc.
class NvccTest < Minitest::Test
  include CompileHelper

  PROGRAM = <<~CUDA
    #include <vector>
    #include "near.h"
    #include <far.h>
    namespace math {
    template <class T> __global__ void scale(T factor, double* out) { *out = factor * NEAR * FAR; }
    extern "C" __global__ void plain(const float* unused, short n, double* out) { *out = n + SUM(1, 2); }
    }
    __constant__ double table[2] = {4, 5};
    static __global__ void hidden(double* out) { *out = table[1] + sizeof(TEXT); }
    int main() {
      std::vector<double> out(1);
      math::scale<<<1, 1>>>(1.5f, out.data());
      hidden<<<1, 1>>>(out.data());
    }
  CUDA

  def test_names_types_headers_macros_and_the_cache_work_as_with_nvrtc
    mod = nil
    assert_equal(1, compiles { 2.times { mod = program } })
    assert_equal %w[hidden math::scale<float> math::scale<int> plain], mod.function_names.sort
    calls = [["math::scale<float>", 1.5], ["math::scale<int>", 2], ["math::plain", nil, 7], ["hidden"]]
    assert_equal([9, 12, 10, 5 + 8], calls.map { result(mod, *_1) })
    assert_equal "plain(const float* unused, short n, double* out)", mod.function("plain").signature
    assert_raises_with(RangeError, "short n") { result(mod, "plain", nil, 70_000) }
    assert_equal 16, mod.global("table").last
    assert_equal 3, result(mod, "math::scale<double>", 0.5)
    assert_equal 6, result(program(near: 1), "math::scale<int>", 2)
  end

  def test_errors_name_the_users_files
    write("inner/bad.h", "\n__device__ int f() { return missing; }\n")
    path = write("inner/bad.cu", "#include \"bad.h\"\n")
    error = assert_raises_with(CUCompileError, "#{@dir}/inner/bad.h(2)", "missing") { nvcc_file(path) }
    refute_includes error.message, "sgc-nvcc"
    assert_raises_with(CUCompileError, "include_paths:") { nvcc_file(write("x.cu", "#include <absent.h>\n")) }
    assert_raises_with(ArgumentError, ":nvcc") { CUModule.compile("", compiler: :clang) }
  end

  def test_a_marked_file_a_debug_build_and_a_chosen_architecture
    path = write("marked.cu", "\uFEFF#{storing("6", "extern \"C\" __global__ void c(int n) {}").gsub("\n", "\r\n")}")
    [["-G"], ["-arch", "compute_75"]].each do |options|
      mod = nvcc_file(path, options:)
      assert_equal [6, "c(int n)"], [result(mod), mod.function("c").signature]
    end
  end

  def test_the_cpu_device_names_the_line_of_a_fault
    cpu_only "a GPU does not check bounds"
    mod = nvcc_file(write("over.cu", "#include <string>\n#{storing("out[1]")}"))
    assert_raises_with(CULaunchFailedError, "over.cu:3") { result(mod) }
  end

  def test_without_nvcc_the_error_says_how_to_get_it
    program = 'require "rubycu"; print((SGC::CU::CUModule.compile("", compiler: :nvcc) rescue $!).message)'
    assert_match(/SGC_NVCC names.*sgc-cuda install nvcc/, in_process(program, env: { "SGC_NVCC" => @dir }))
  end

  def test_nvrtc_points_host_code_here_in_a_few_lines
    headers = %w[iostream unistd.h thrust/device_vector.h cub/cub.cuh].map { "#include <#{_1}>" }
    main = "__global__ void k() {}\nint main() { #{"k<<<1, 1>>>(); cudaDeviceSynchronize();\n" * 50} }"
    [*headers, "int total;", "__host__ void f() {}", main].each do |source|
      error = assert_raises_with(CUCompileError, "compiler: :nvcc", "install nvcc") { CUModule.compile(source) }
      assert_operator error.message.lines.size, :<=, 5, error.message
      refute_includes error.message, "-default-device"
    end
  end

  def test_curands_header_works_with_both_compilers
    body = "#include <curand_kernel.h>\n" \
           "__device__ double draw() { curandStatePhilox4_32_10_t s; curand_init(0, 0, 0, &s); return curand(&s); }"
    # The first word of Philox 4x32-10 for a zero key and counter, from its authors' known answers.
    %i[nvrtc nvcc].each { assert_equal 0x6627e8d5, evaluate("draw()", body, compiler: _1) }
  end

  private

  def nvcc_file(path, **options) = CUModule.compile_file(path, compiler: :nvcc, **options)

  def program(near: 2)
    write("a, $b/near.h", "#define NEAR #{near}\n")
    write("far `é`/far.h", "#define FAR 3\n")
    options = { include_paths: [File.join(@dir, "far `é`")], instantiate: ["math::scale<int>"],
                defines: { "SUM(a, b)" => "a + b", "TEXT" => '"a, $b c"' } }
    nvcc_file(write("a, $b/main.cu", PROGRAM), **options)
  end
end
