# frozen_string_literal: true

require_relative "compile_helper"
require "pathname"

# Linking several pieces into one module, and the options of the driver's compiler.
class LinkTest < Minitest::Test
  include CompileHelper

  COMMON = <<~CUDA
    template <class T> __noinline__ __device__ T twice(T x) { return 2 * x; }
    extern __device__ int base;
    __device__ int helper(int);
    extern "C" __device__ int from_ptx(int);
  CUDA
  MAIN = <<~CUDA.freeze
    #{COMMON}
    static __device__ int own = 1;
    __global__ void k(int n, double* out) { *out = twice(helper(n)) + from_ptx(base) + own; }
    template <class T> __global__ void sized(double* out) { *out = sizeof(T) + base; }
  CUDA
  HELPER = <<~CUDA.freeze
    #{COMMON}
    __device__ int base = 100;
    static __device__ int own = 5;
    __device__ int helper(int n) { return twice(n) + own; }
    static __global__ void other(double* out) { *out = ++own; }
  CUDA
  PTX = <<~TEXT
    .version 7.0
    .target sm_50
    .address_size 64
    .visible .func (.param .b32 out) from_ptx(.param .b32 in) {
      .reg .b32 r; ld.param.b32 r, [in]; mul.lo.s32 r, r, 10; st.param.b32 [out], r; ret;
    }
  TEXT

  def test_sources_and_ptx_share_functions_and_variables_and_keep_their_own
    mod = CUModule.link(MAIN, Pathname(write("helper.cu", HELPER)), PTX, instantiate: ["sized<short>"])
    assert_equal [1023, 6, 1025, 102], [["k", 3], ["other"], ["k", 3], ["sized<short>"]].map { result(mod, *_1) }
    CUMemory.transfer(from: [7].pack("l"), to: mod.global("base").first)
    assert_equal 95, result(mod, "k", 3)
    assert_raises_with(TypeError, "int n") { result(mod, "k", 1.5) }
  end

  def test_objects_and_static_libraries_from_nvcc
    nvcc, = native.nvcc(native.survey)
    object, library = %w[helper.o libhelper.a].map { File.join(@dir, _1) }
    assert system(nvcc.to_s, "-dc", "-w", "-arch=sm_75", "-o", object, write("helper.cu", HELPER))
    assert system("ar", "rcs", library, object)
    paths = [write("main.cu", "#{MAIN}int main() {}"), write("rest.ptx", PTX)]
    [object, library].each { assert_equal 1023, result(CUModule.link_files(*paths, _1, compiler: :nvcc), "k", 3) }
  end

  def test_a_kernel_launches_another_once_the_device_runtime_is_linked
    source = "__global__ void inner(double* out) { *out = 8; }\n" \
             "__global__ void k(double* out) { inner<<<1, 1>>>(out); }"
    launch = ->(*runtime) { result(CUModule.link(source, *runtime, compiler: :nvcc)) }
    return assert_raises_with(CUStandardError, "dynamic parallelism", &launch) unless gpu?

    runtime = Pathname(native.nvcc(native.survey).first).join("../..").glob("lib*/libcudadevrt.a")
    assert_equal 8, launch[runtime.first]
  end

  def test_what_is_missing_or_doubled_is_named_as_in_the_source
    assert_raises_with(CUStandardError, /\bhelper\b/) { CUModule.link(MAIN, "__device__ int base;", PTX) }
    assert_raises_with(CUStandardError, "from_ptx") { CUModule.link(MAIN, HELPER, PTX, PTX) }
    assert_raises_with(CUCompileError, "part2.cu(1)") { CUModule.link(MAIN, "nonsense") }
    assert_raises_with(CUInvalidImageError, "cut.a") { CUModule.link_files(write("cut.a", "!<arch>\nx")) }
    assert_raises_with(ArgumentError, "nothing") { CUModule.link }
    assert_raises(CUFileNotFoundError) { CUModule.link_files(File.join(@dir, "absent.cu")) }
  end

  def test_load_data_ex_applies_its_options_and_gives_the_logs
    loads = Array.new(60) { "ld.volatile.f32 f#{_1}, [p+#{4 * _1}];" }
    stores = Array.new(60) { "st.volatile.f32 [p+#{4 * _1}], f#{59 - _1};" }
    # The driver keeps no log in its cache, so the name is new to that.
    name = "reverse#{Random.new_seed}"
    ptx = "#{PTX}.visible .entry #{name}(.param .u64 x) { .reg .b64 p; .reg .f32 f<60>; ld.param.u64 p, [x]; " \
          "#{loads.join}#{stores.join} }"
    options = { MAX_REGISTERS: 32, CUJitOption::INFO_LOG_BUFFER => +"", ERROR_LOG_BUFFER: nil, WALL_TIME: 0,
                TARGET: :COMPUTE_20 }
    mod = CUModule.new.load_data_ex(ptx, options)
    registers = [mod, CUModule.new.load_data(ptx)].map { _1.function(name).attribute(:NUM_REGS) }
    assert_equal [true, false], registers.map { _1 <= 32 }
    assert_match(/#{name}.*registers/m, mod.log)
    assert_equal [mod.log, ""], options.values_at(CUJitOption::INFO_LOG_BUFFER, :ERROR_LOG_BUFFER)
    assert_predicate options[:WALL_TIME], :positive?
  end

  def test_load_data_ex_gives_the_errors_and_checks_values
    log = +""
    assert_raises(CUInvalidImageError) { CUModule.new.load_data_ex(PTX.sub("mul.", "mule."), ERROR_LOG_BUFFER: log) }
    assert_includes log, "mule"
    assert_raises_with(ArgumentError, "0..4") { CUModule.new.load_data_ex(PTX, OPTIMIZATION_LEVEL: 9) }
  end
end
