# frozen_string_literal: true

require_relative "compile_helper"

class DoctorTest < Minitest::Test
  include CompileHelper

  def test_it_reports_each_part_and_runs_kernels
    out, err, status = doctor

    assert_equal ["", 0], [err, status.exitstatus], out
    [/^Driver +#{gpu? ? "NVIDIA" : "the CPU"}/, /^Devices +0: #{Regexp.escape(CUDevice.get(0).name)}/,
     /^NVRTC +1[23]\.\d+ at /, /^Cache +#{Regexp.escape(cache_dir)}: 0 entries/, /^PTX kernel +ran/,
     /^CUDA C kernel +ran/].each { |line| assert_match line, out }
  end

  def test_without_nvrtc_it_still_runs_ptx_and_says_what_to_install
    out, _, status = doctor("SGC_NVRTC" => @dir)

    assert_equal 1, status.exitstatus
    assert_match(/^NVRTC +FAILED.*install-nvrtc.*^PTX kernel +ran/m, out)
  end

  def test_without_a_device_it_still_reports_the_compiler
    out, _, status = doctor("SGC_DEVICE" => "gpu", "CUDA_VISIBLE_DEVICES" => "")

    assert_equal 1, status.exitstatus
    assert_match(/^Driver +FAILED.*nvidia-smi.*^NVRTC +1/m, out)
  end

  def test_it_shows_which_libraries_are_present
    out, = doctor("SGC_CUBLAS" => "none", "SGC_CUFFT" => @dir)

    assert_match(/^cuBLAS +turned off by SGC_CUBLAS\ncuFFT +FAILED: SGC_CUFFT is .*no cuFFT/, out)
    assert_match(%r{^cuSOLVER +(/\S+/libcusolver\.so|not found)}, out)
  end

  def test_it_says_when_the_cache_cannot_be_written
    assert_match(/cannot be written.*SGC_CACHE_DIR/, doctor("SGC_CACHE_DIR" => write("a file", "")).first)
  end

  private

  def doctor(env = {}) = run_ruby(File.join(ROOT, "exe", "sgc-cuda"), "doctor", env:)
end
