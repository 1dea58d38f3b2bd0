# frozen_string_literal: true

require_relative "shipped_ptx"

nvrtc = ENV.fetch("NVRTC_12_0", "tmp/nvrtc-#{ShippedPtx::NVRTC_VERSION}")
file_create(nvrtc) { ruby "exe/sgc-cuda", "install-nvrtc", "--version", ShippedPtx::NVRTC_VERSION, "--dir", nvrtc }

{ madison: [nvrtc], array: [:extension, nvrtc] }.each do |name, needs|
  namespace name do
    desc "Write kernels/#{name}.ptx from its source, with NVRTC 12.0 (installed in tmp/, or found under NVRTC_12_0)"
    task(ptx: needs) { ShippedPtx.public_send(name).then { File.write(_1.path, _1.compile(nvrtc)) } }

    desc "Compile those kernels again, and compare with kernels/#{name}.ptx"
    task check_ptx: needs do
      ptx = ShippedPtx.public_send(name)
      abort "kernels/#{name}.ptx is stale: run rake #{name}:ptx" unless File.read(ptx.path) == ptx.compile(nvrtc)
    end
  end
end
