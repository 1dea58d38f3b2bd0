# frozen_string_literal: true

require_relative "madison_ptx"

namespace :madison do
  # The oldest compiler gives PTX that the most drivers accept.
  nvrtc = ENV.fetch("NVRTC_12_0", "tmp/nvrtc-#{MadisonPtx::NVRTC_VERSION}")
  file_create(nvrtc) { ruby "exe/sgc-cuda", "install-nvrtc", "--version", MadisonPtx::NVRTC_VERSION, "--dir", nvrtc }

  desc "Write kernels/madison.ptx from its source, with NVRTC 12.0 (installed in tmp/, or found under NVRTC_12_0)"
  task(ptx: nvrtc) { File.write(MadisonPtx::PATH, MadisonPtx.compile(nvrtc)) }

  desc "Compile Madison's kernels again, and compare with kernels/madison.ptx"
  task check_ptx: nvrtc do
    fresh = File.read(MadisonPtx::PATH) == MadisonPtx.compile(nvrtc)
    abort "kernels/madison.ptx is stale: run rake madison:ptx" unless fresh
  end
end
