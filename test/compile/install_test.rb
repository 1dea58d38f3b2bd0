# frozen_string_literal: true

require "test_helper"
require "fileutils"

# Stand-ins for pip and conda record their arguments, so that no test needs the network.
class InstallTest < Minitest::Test
  def setup
    @home = File.realpath(Dir.mktmpdir)
    FileUtils.mkdir(File.join(@home, "bin"))
  end

  def teardown = FileUtils.rm_rf(@home)

  def test_pip_installs_where_the_gem_looks
    client("pip3", "--target", "nvidia/cu13/lib/libnvrtc.so.13")
    out, _, status = install("--version", "13.0")

    assert_predicate status, :success?
    assert_path_exists File.join(default_dir, "nvidia/cu13/lib/libnvrtc.so.13")
    assert_includes calls, "nvidia-cuda-nvrtc==13.0.* nvidia-cuda-runtime==13.0.*"
    refute_includes out, "SGC_NVRTC"
  end

  def test_a_version_and_a_folder_can_be_chosen
    client("pip3", "--target", "nvidia/cuda_nvrtc/lib/libnvrtc.so.12")
    out, = install("--version", "12.0.76", "--dir", dir = File.join(@home, "é x"))

    assert_includes calls, "nvidia-cuda-nvrtc-cu12==12.0.76.* nvidia-cuda-runtime-cu12==12.0.*"
    assert_includes out.b, "SGC_NVRTC=#{dir}".b
  end

  def test_conda_takes_over_when_pip_fails
    client("pip3", "--target", nil)
    client("micromamba", "--prefix", "lib/libnvrtc.so.13")

    assert_predicate install.last, :success?
    assert_path_exists File.join(default_dir, "lib/libnvrtc.so.13")
  end

  def test_a_failure_keeps_the_old_copy_and_leaves_nothing_behind
    client("pip3", "--target", "lib/libnvrtc.so.13")
    install
    client("pip3", "--target", nil)
    _, err, status = install

    assert_equal 1, status.exitstatus
    assert_match(/nothing was changed/, err)
    assert_path_exists File.join(default_dir, "lib/libnvrtc.so.13")
    assert_equal ["nvrtc"], Dir.children(File.dirname(default_dir))
  end

  def test_if_missing_installs_once
    client("pip3", "--target", "lib/libnvrtc.so.13")
    2.times { assert_predicate install("--if-missing", "--dir", File.join(@home, "x")).last, :success? }

    assert_equal 1, calls.lines.size
  end

  def test_nvcc_comes_from_the_wheels_of_13_and_from_conda_for_12
    client("pip3", "--target", "nvidia/cu13/bin/nvcc")
    assert_predicate sgc_cuda("install", "nvcc", "--version", "13.0").last, :success?
    assert_includes calls, "nvidia-cuda-nvcc==13.0.* nvidia-nvvm==13.0.*"
    assert_match(/no nvcc.*conda/, sgc_cuda("install", "nvcc", "--version", "12")[1])
    client("micromamba", "--prefix", "bin/nvcc")
    assert_predicate sgc_cuda("install", "nvcc", "--version", "12").last, :success?
    assert_path_exists File.join(default_dir, "../nvcc/bin/nvcc").then { File.expand_path(_1) }
  end

  def test_only_the_headers_of_curand_are_kept
    client("pip3", "--target", "nvidia/cu13/include/curand_kernel.h")
    assert_predicate sgc_cuda("install", "curand", "--dir", dir = File.join(@home, "x")).last, :success?
    assert_equal %w[include include/curand_kernel.h], Dir.glob("**/*", base: dir)
  end

  def test_a_folder_with_other_files_is_not_replaced
    client("pip3", "--target", "lib/libnvrtc.so.13")

    assert_match(/holds something else/, install("--dir", File.join(@home, "bin"))[1])
    assert_path_exists File.join(@home, "bin", "pip3")
  end

  def test_without_a_client_it_says_what_to_install
    assert_match(/python3-pip/, install[1])
  end

  def test_mistaken_arguments_give_the_usage
    [%w[--version 11], %w[--bogus], %w[extra], %w[--dir]].each do |arguments|
      _, err, status = install(*arguments)

      assert_equal 2, status.exitstatus
      assert_match(/Usage/, err)
    end
  end

  def test_libraries_are_added_to_one_folder_with_what_they_need
    client("pip3", "--target", "nvidia/cu13/lib/libcufft.so.12")
    assert_predicate sgc_cuda("install", "cuFFT", "--version", "13").last, :success?
    client("pip3", "--target", "nvidia/cu13/lib/libcusolver.so.12")
    assert_predicate sgc_cuda("install", "cusolver", "--version", "13").last, :success?

    assert_match(/nvidia-cufft==12.* nvidia-nvjitlink==13.*\n.*cusolver==12.*cublas==13.*cusparse==12/, calls)
    assert_equal %w[libcufft.so.12 libcusolver.so.12], Dir.children(File.join(libraries_dir, "nvidia/cu13/lib")).sort
    assert_equal ["libraries"], Dir.children(File.dirname(libraries_dir))
  end

  def test_a_library_for_cuda_12_can_come_from_conda_and_is_installed_once
    client("micromamba", "--prefix", "lib/libcublas.so.12")
    dir = File.join(@home, "x")
    outs = Array.new(2) { sgc_cuda("install", "cublas", "--version", "12", "--dir", dir, "--if-missing").first }

    assert_match(/\Acreate .* libcublas cuda-version=12\n\z/, calls)
    assert_includes outs.first, "SGC_CUBLAS=#{dir}"
  end

  def test_all_fails_without_a_change_if_one_library_does_not_come
    client("pip3", "--target", "lib/libnvrtc.so.13")
    _, err, status = sgc_cuda("install", "all", "--version", "13")

    assert_equal 1, status.exitstatus
    assert_match(/cuBLAS, cuFFT and cuSOLVER for CUDA 13 could not be fetched/, err)
    assert_equal ["nvrtc"], Dir.children(File.dirname(libraries_dir))
  end

  def test_install_needs_names_that_it_knows
    assert_match(/missing argument: NAME.*cusolver or all/m, sgc_cuda("install")[1])
    assert_match(/invalid argument: cudnn/, sgc_cuda("install", "cufft", "cudnn")[1])
  end

  private

  def default_dir = File.join(@home, ".local/share/sgc-ruby-cuda/nvrtc")
  def calls = File.read(File.join(@home, "calls"))
  def libraries_dir = File.join(File.dirname(default_dir), "libraries")
  def install(*arguments) = sgc_cuda("install-nvrtc", *arguments)

  def sgc_cuda(*arguments)
    # The PATH is emptied only once Ruby runs, since `ruby` may be a script that needs it.
    program = "ENV['PATH'] = #{File.join(@home, "bin").inspect}; load #{File.join(ROOT, "exe", "sgc-cuda").inspect}"
    run_ruby("-e", program, "--", *arguments, env: { "HOME" => @home, "XDG_DATA_HOME" => nil })
  end

  # Writes a client that puts `library` below the folder after `flag`, or fails if there is none.
  def client(name, flag, library)
    File.write(File.join(@home, "bin", name), <<~SH, perm: 0o755)
      #!/bin/sh
      PATH=/usr/bin:/bin
      [ "$1" = --version ] && exit 0
      echo "$@" >> "$HOME/calls"
      [ -n "#{library}" ] || exit 1
      while [ "$1" != #{flag} ]; do shift; done
      mkdir -p "$(dirname "$2/#{library}")" && touch "$2/#{library}"
    SH
  end
end
