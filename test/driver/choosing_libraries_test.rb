# frozen_string_literal: true

require_relative "stand_in_helper"
require "sgc/cu"

# Which of NVIDIA's libraries are installed, found and warned of, under each driver and card.
class ChoosingLibrariesTest < Minitest::Test
  include StandInHelper

  # The driver's version, its cards, and the major version of CUDA that suits them all.
  MACHINES = [[13_000, "90", 13], [13_020, "120,75", 13], [12_040, "90", 12], [13_000, "61", 12],
              [13_000, "86,70", 12]].freeze

  def setup = @home = File.realpath(Dir.mktmpdir)
  def teardown = FileUtils.rm_rf(@home)

  def test_the_installer_asks_the_driver_and_the_oldest_card
    MACHINES.each do |driver, cards, major|
      assert_match(/Installing NVRTC #{major}/, install(driver, cards).first, "#{driver} with #{cards}")
    end
  end

  def test_the_installer_replaces_a_copy_that_does_not_suit
    install(13_000, "90")

    assert_empty install(13_000, "90", "--if-missing", "--dir", own_folder).first
    assert_match(/Installing NVRTC 12/, install(12_040, "90", "--if-missing", "--dir", own_folder).first)
  end

  def test_the_installer_warns_of_a_version_that_does_not_suit_and_refuses_a_gpu_that_none_does
    assert_match(/warning: NVRTC 13.0 does not suit/, install(12_040, "90", "--version", "13.0")[1])
    [[11_080, "80"], [12_040, "37"]].each do |machine|
      assert_match(/driver 525 or newer.*5\.0/, install(*machine)[1])
    end
  end

  def test_without_cufft_the_host_does_the_work_and_the_way_to_install_it_is_said_once
    cpu_only "a machine with a GPU has cuFFT"
    program = "2.times { p SGC::CU::DeviceArray[1i, 2].fft.to_a }"
    out, err, = run_ruby("-rrubycu", "-e", program, env: stand_in_env("other_machine.c", machine(13_000, "90")))

    assert_equal "#{[2.0 + 1.0i, -2.0 + 1.0i]}\n" * 2, out
    assert_match(/\A.*run on the host.*`sgc-cuda install cufft`.*\n\z/, err)
  end

  def test_the_search_prefers_the_copy_that_suits_whatever_its_place
    places = { 13 => "CUDA_HOME", 12 => "VIRTUAL_ENV" }.to_h do |major, variable|
      FileUtils.mkdir_p(folder = File.join(@home, variable, "lib"))
      File.write(File.join(folder, "libnvrtc.so.#{major}"), "it need not load")
      [variable, File.dirname(folder)]
    end
    MACHINES.take(4).each do |driver, cards, major|
      env = { **machine(driver, cards), **places, "SGC_NVRTC" => nil, "CUDA_PATH" => nil, "CONDA_PREFIX" => nil }
      _, message = over_stand_in("other_machine.c", "attempt { CUModule.compile('') }", env)

      assert_match(/libnvrtc.so.#{major} does not load/, message, "#{driver} with #{cards}")
    end
  end

  def test_doctor_warns_of_a_mismatch
    { [12_040, "90"] => /driver is for CUDA 12\.4/, [13_000, "61"] => /compute capability 6\.1/ }.each do |gpu, cause|
      assert_match(/^NVRTC +13.*\n +WARNING: .*#{cause}.*install-nvrtc` installs NVRTC 12/, doctor(*gpu))
    end
    refute_match(/WARNING/, doctor(13_000, "90"))
  end

  def test_code_that_the_driver_refuses_names_the_mismatch
    env = { **machine(12_040, "90"), "SGC_NVRTC" => nvrtc13 }
    error, message = over_stand_in("other_machine.c", "attempt { CUModule.compile('__global__ void k() {}') }", env)

    assert_equal "CUInvalidImageError", error
    assert_match(/driver is for CUDA 12\.4.*install-nvrtc/, message)
  end

  private

  def own_folder = File.join(@home, "sgc-ruby-cuda", "nvrtc")
  def command = File.join(ROOT, "exe", "sgc-cuda")

  def machine(driver, cards)
    { "DRIVER_VERSION" => driver.to_s, "CARDS" => cards, "XDG_DATA_HOME" => @home }
  end

  def nvrtc13
    library, version = SGC.const_get(:Native).nvrtc(nil)
    version.start_with?("13") ? library : skip("this machine's NVRTC is not 13")
  end

  def doctor(driver, cards)
    env = stand_in_env("other_machine.c", machine(driver, cards).merge("SGC_NVRTC" => nvrtc13))
    run_ruby(command, "doctor", env:).first
  end

  # With a pip that makes an empty library of the version that it is asked for.
  def install(driver, cards, *arguments)
    File.write(File.join(@home, "pip3"), <<~SH, perm: 0o755)
      #!/bin/sh
      PATH=/usr/bin:/bin
      [ "$1" = --version ] && exit 0
      while [ "$1" != --target ]; do shift; done
      case "$3" in *cu12*) major=12 ;; *) major=13 ;; esac
      mkdir -p "$2/lib" && touch "$2/lib/libnvrtc.so.$major"
    SH
    run_ruby("-e", "ENV['PATH'] = #{@home.dump}; load #{command.dump}", "--", "install-nvrtc", *arguments,
             env: stand_in_env("other_machine.c", machine(driver, cards)))
  end
end
