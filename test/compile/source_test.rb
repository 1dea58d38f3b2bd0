# frozen_string_literal: true

require_relative "compile_helper"

class SourceTest < Minitest::Test
  include CompileHelper

  def test_defines_and_options_reach_the_compiler
    assert_equal 15, evaluate("A * B + C", defines: { "A" => 3, "B" => "(1 + 3)" }, options: ["-DC=3"])
    assert_equal 201_402, evaluate("__cplusplus", options: ["-std=c++14"])
  end

  def test_the_architecture_is_the_devices_unless_an_option_names_one
    capability = CUDevice.get(0).compute_capability

    assert_equal (capability[:major] * 100) + (capability[:minor] * 10), evaluate("__CUDA_ARCH__")
    assert_equal 750, evaluate("__CUDA_ARCH__", options: ["--gpu-architecture=compute_75"])
  end

  def test_a_bom_and_crlf_are_fine_in_a_source_and_its_headers
    write("inc/deep.h", "\uFEFF#define DEEP 2\r\n")
    write("inc/a.h", "\uFEFF#pragma once\r\n#include \"deep.h\"\r\n#define A \\\r\n 20\r\n")
    path = write("k.cu", "\uFEFF#{storing("A + DEEP", '#include "inc/a.h"').gsub("\n", "\r\n")}")

    assert_equal 22, result(CUModule.compile_file(path))
  end

  def test_a_nul_is_refused_with_its_line
    assert_raises_with(CUCompileError, /k\.cu\(2\).*NUL/) { CUModule.compile("// one\n\0 rest", name: "k.cu") }
    write("nul.h", "#define A 1\0\n")
    assert_raises_with(CUCompileError, /nul\.h.*NUL/) { evaluate("A", "#include <nul.h>", include_paths: [@dir]) }
  end

  def test_awkward_paths_compile
    write("é dir/a.h", "#define A 4\n")

    assert_equal 4, result(CUModule.compile_file(write("é dir/k (1).cu", storing("A", '#include "a.h"'))))
    assert_equal 4, evaluate("A", "#include <a.h>", include_paths: [File.join(@dir, "é dir")], name: "-k.cu")
  end

  def test_an_error_shows_file_line_and_source_and_nothing_of_ours
    source = "extern \"C\" __global__ void k(int* x) {\n  x[0] = missing + 1;\n}"
    error = assert_raises_with(CUCompileError, /bad\.cu\(2\).*missing/, /x\[0\] = missing \+ 1;/) do
      CUModule.compile(source, name: "bad.cu")
    end
    unclosed = assert_raises(CUCompileError) { CUModule.compile('extern "C" __global__ void k(int* x) {') }

    assert_includes error.log, "missing"
    [error, unclosed].each { |each| refute_match(/__sgc|__nv_name/, each.message + each.log) }
  end

  def test_an_error_in_a_header_shows_the_header
    write("bad.h", "\n\n__device__ int f() { return nope; }\n")
    assert_raises_with(CUCompileError, /bad\.h\(3\)/, /return nope;/) do
      evaluate("f()", '#include "bad.h"', include_paths: [@dir])
    end
  end

  def test_a_fault_names_the_source_as_it_was_given
    cpu_only "a GPU does not know the line"
    mod = CUModule.compile(storing("out[99999]"), name: "given.cu")

    assert_raises_with(CULaunchFailedError, /at given\.cu:2/) { result(mod) }
  end

  def test_common_mistakes_come_with_advice
    assert_raises_with(CUCompileError, /include_paths/) { CUModule.compile("#include <mine.h>") }
    assert_raises_with(CUCompileError, /no-break space/) { CUModule.compile("__global__\u00A0void k() {}") }
    assert_raises_with(CUCompileError, /--bogus/) { CUModule.compile("", options: ["--bogus"]) }
  end

  def test_options_and_names_that_would_abort_nvrtc_are_refused
    [["-Xptxas="], ["-dopt= "], ["-split-compile=99999999999"], %w[-split-compile 100000], ["-Xnvvm=-help"],
     ["-fdevice-time-trace=#{@dir}/none/x"], ["-DA\0B"]].each do |options|
      assert_raises(ArgumentError, options.inspect) { CUModule.compile(storing(1), options:) }
    end
    [{ name: "a" * 70_000 }, { name: 'a"b' }, { instantiate: ["k\n#error"] }, { instantiate: [""] },
     { defines: { "a b" => 1 } }, { defines: { "" => 1 } }].each do |keywords|
      assert_raises(ArgumentError) { CUModule.compile(storing(1), **keywords) }
    end
  end

  def test_deep_nesting_compiles_on_a_fibers_small_stack
    assert_equal 7, Fiber.new { evaluate("#{"(" * 3000}7#{")" * 3000}") }.resume
  end

  def test_threads_compile_at_once
    assert_equal [0, 1, 2, 3], Array.new(4) { |n| Thread.new { evaluate(n) } }.map(&:value)
  end

  def test_a_child_forked_during_a_compile_can_compile_and_exit_is_silent
    out, err, status = run_ruby("-rsgc/cu", "-e", <<~'RUBY', env: { "SGC_DEVICE" => "cpu" })
      compile = ->(n) { SGC::CU::CUModule.compile("__global__ void k#{n}() {}").function_names }
      Thread.new { (1..).each(&compile) }
      3.times do |n|
        sleep 0.02
        child = Process.detach(fork { print compile.call("_child#{n}").first, " " })
        Process.kill(:KILL, child.pid) unless child.join(60)
      end
      exit 5
    RUBY

    assert_equal ["k_child0 k_child1 k_child2 ", "", 5], [out, err, status.exitstatus]
  end
end
