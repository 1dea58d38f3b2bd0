# frozen_string_literal: true

require_relative "compile_helper"

class NamesTest < Minitest::Test
  include CompileHelper

  SOURCE = <<~CUDA
    #include <stdint.h>
    __global__ void f(double* out) { *out = 1; }
    namespace a { namespace b { __global__ void nested(double* out) { *out = 2; } } }
    template <class T, int N> __global__ void sized(double* out) { *out = sizeof(T) * N; }
    __global__ void put(int x, double* out) { *out = x; }
    __global__ void put(float x, double* out) { *out = -x; }
  CUDA

  def test_plain_and_namespaced_names_and_symbols
    mod = CUModule.compile(SOURCE)

    assert_equal([1, 1, 2, 2], ["f", "_Z1fPd", "a::b::nested", ":: a :: b :: nested"].map { |name| result(mod, name) })
  end

  def test_a_listed_instance_answers_to_each_spelling_after_one_compile
    names = ["sized<uint16_t,3>", "sized< unsigned short , 3 >"]
    count = compiles do
      mod = CUModule.compile(SOURCE, instantiate: ["sized<uint16_t, 3>"])

      assert_equal([6, 6], names.map { |name| result(mod, name) })
    end

    assert_equal 1, count
  end

  def test_an_instance_is_compiled_on_demand
    assert_equal 32, result(CUModule.compile(SOURCE), "sized<double, 4>")
  end

  def test_an_instance_is_compiled_on_demand_beside_globals_that_it_does_not_use
    mod = CUModule.compile("#{SOURCE}\nnamespace state { __device__ int counter[3]; }")

    assert_equal 4, result(mod, "sized<int, 1>")
    assert_equal 12, mod.global("state::counter").last
  end

  def test_a_bad_instance_is_shown_as_written
    error = assert_raises_with(CUCompileError, /instantiate: error/, /sized *< *nope *, 1/) do
      CUModule.compile(SOURCE, instantiate: ["sized<nope, 1>"])
    end
    refute_match(/__sgc|__nv_name|pragma/, error.log)
  end

  def test_an_instance_keeps_its_types_through_a_warning_and_names_itself_in_an_error
    source = "template <class T> struct Of { typedef T* ptr; };\n" \
             "template <class T> __global__ void t(typename Of<T>::ptr x) { *x = *x % T(0); }"
    mod = CUModule.compile(source, instantiate: ["t<int>", "&t<int>", "t<int>"])
    error = assert_raises_with(CUCompileError, /T=float/) { CUModule.compile(source, instantiate: ["t<float>"]) }

    assert_match(/zero.*T=int/m, mod.log)
    assert_raises_with(TypeError, /int\* x/) { result(mod, "t<int>") }
    refute_match(/__sgc|__nv_name/, mod.log + error.log)
  end

  def test_overloads_are_chosen_by_their_parameters
    mod = CUModule.compile(SOURCE)

    assert_raises_with(CUReferenceNotFoundError, /overloaded/, /put\(int, double\*\)/) { mod.function("put") }
    assert_equal [3, -3], [result(mod, "put(int, double *)", 3), result(mod, "put(float,double*)", 3)]
  end

  def test_an_unknown_name_lists_those_present
    mod = CUModule.compile(SOURCE)

    assert_equal ["a::b::nested", "f", "put(float, double*)", "put(int, double*)"], mod.function_names.sort
    assert_raises_with(CUReferenceNotFoundError, /"nested"/, /a::b::nested/) { mod.function("nested") }
  end

  def test_an_extern_c_kernel_takes_its_arguments_by_their_real_types
    mod = CUModule.compile(<<~CUDA)
      #include <cuda_fp16.h>
      typedef unsigned short count_t;
      enum Sign { Plus = 1, Minus = -1 };
      struct Pair { char tag; double value; };
      extern "C" __global__ void k(count_t count, Sign sign, bool on, __half h, Pair pair, double* total) {
        *total = on ? sign * (count + __half2float(h) + pair.value) : 0;
      }
    CUDA
    pair = [1, 0.25].pack("cx7d")

    assert_equal(-65_535.75, result(mod, "k", 65_535, -1, true, 0.5, pair))
    assert_raises_with(RangeError, /count/) { result(mod, "k", 65_536, 1, true, 0.5, pair) }
    assert_raises_with(TypeError, /total/, /double\*/) do
      mod.function("k").call(1, 1, true, 0.5, pair, Float32Buffer.new(2, page_locked: true), threads: 1)
    end
  end

  def test_a_kernel_that_a_macro_declares_has_its_types_too
    mod = CUModule.compile("#define K(T) extern \"C\" __global__ void k_##T(T* x) {}\nK(float)")

    assert_raises_with(TypeError, /float\*/) { result(mod, "k_float") }
  end
end
