# frozen_string_literal: true

require_relative "compile_helper"

# Links the NVRTC of this machine into each layout, beside a header that tells which was found.
class LocateTest < Minitest::Test
  include CompileHelper

  SITE = "lib/python3.12/site-packages/nvidia"
  LAYOUTS = {
    "a toolkit" => %w[CUDA_HOME lib64 include],
    "conda" => ["CONDA_PREFIX", "lib", "targets/x86_64-linux/include"],
    "wheels of CUDA 12" => ["VIRTUAL_ENV", "#{SITE}/cuda_nvrtc/lib", "#{SITE}/cuda_runtime/include"],
    "wheels of CUDA 13" => ["VIRTUAL_ENV", "#{SITE}/cu13/lib", "#{SITE}/cu13/include"],
    "its own folder" => ["XDG_DATA_HOME", "sgc-ruby-cuda/nvrtc/lib", "sgc-ruby-cuda/nvrtc/include"],
    "the override" => ["SGC_NVRTC", "nvidia/cu13/lib", "nvidia/cu13/include"]
  }.freeze

  def test_each_layout_is_found_with_its_headers
    library = native.nvrtc(nil).first
    LAYOUTS.each_with_index do |(layout, (variable, lib, include)), index|
      root = File.join(@dir, index.to_s)
      FileUtils.mkdir_p("#{root}/#{lib}")
      FileUtils.ln_s(Dir.glob("libnvrtc*", base: File.dirname(library)).map { |name| "#{library}/../#{name}" }
                        .map { |path| File.expand_path(path) }, "#{root}/#{lib}")
      write("#{index}/#{include}/cuda_fp16.h", "__global__ void found#{index}() {}")

      assert_equal "found#{index}", compile_with("#include <cuda_fp16.h>", variable => root), layout
    end
  end

  def test_the_override_may_be_the_library_itself
    assert_equal "k", compile_with(storing(1), "SGC_NVRTC" => native.nvrtc(nil).first)
  end

  def test_a_missing_or_broken_nvrtc_says_what_to_install
    assert_match(/303 SGC_NVRTC is .*install-nvrtc/, compile_with("", "SGC_NVRTC" => @dir))
    write("libnvrtc.so.13", "not a library")

    assert_match(/303 .*does not load.*install-nvrtc/, compile_with("", "SGC_NVRTC" => @dir))
  end

  def test_the_oldest_nvrtc_has_its_own_cache_entries_and_shows_the_source_too
    oldest = { "SGC_NVRTC" => ENV.fetch("NVRTC_12_0") { skip "NVRTC_12_0 does not name a folder with NVRTC 12.0" } }
    source = "#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0\n#define k old\n#endif\n#{storing(1)}"
    CUModule.compile(source)

    assert_equal "old", compile_with(source, oldest)
    assert_match(/\(2\): error.*\n.*\*out = nope;/, compile_with(storing("nope"), oldest))
  end

  private

  # Gives the kernels' names, or the error, from a process that is told of NVRTC only by `env`.
  def compile_with(source, env)
    bare = %w[SGC_NVRTC CUDA_HOME CUDA_PATH CONDA_PREFIX VIRTUAL_ENV].to_h { |name| [name, nil] }
    in_process(<<~RUBY, env: { **bare, "XDG_DATA_HOME" => @dir, "SGC_DEVICE" => "cpu", **env })
      require "sgc/cu"
      begin
        print SGC::CU::CUModule.compile(#{source.inspect}).function_names.join(" ")
      rescue SGC::CU::CUStandardError => e
        print e.status, " ", e.message
      end
    RUBY
  end
end
