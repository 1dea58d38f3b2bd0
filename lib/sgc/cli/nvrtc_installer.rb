# frozen_string_literal: true

require "sgc/cli/installer"

module SGC
  module CLI
    # Installs NVRTC and the CUDA headers into a folder of their own.
    class NvrtcInstaller < Installer
      # The compiler, the runtime's headers, libcu++, and the headers that <mma.h> needs.
      WHEELS = {
        12 => %w[nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12 nvidia-cuda-cccl-cu12 nvidia-cuda-nvcc-cu12],
        13 => %w[nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-cccl nvidia-cuda-crt]
      }.freeze

      # Whether the folder has an NVRTC that suits, or, unless a version or folder was asked for, the gem finds one.
      def present? = library_in?(@dir, gpu || @version_asked ? major : "1[23]") || (!@asked && found_elsewhere?)

      def install
        replace_folder
        puts "To use it, set SGC_NVRTC=#{@dir}" unless default_dir?
      end

      private

      def title = "NVRTC"
      def edition = "NVRTC #{version}"
      def folder_name = "nvrtc"

      def library_in?(dir, major = "1[23]") = Dir.glob("{lib,nvidia/*/lib}/libnvrtc.so.#{major}", base: dir).any?

      def found_elsewhere?
        _library, _version, mismatch = Native.nvrtc(gpu)
        mismatch.nil?
      rescue CU::CUStandardError
        File.exist?(ENV.fetch("SGC_NVRTC", ""))
      end

      def wheels
        compiler, *headers = WHEELS.fetch(major)
        ["#{compiler}==#{version}.*", *headers.map { |name| "#{name}==#{release}.*" }]
      end

      def conda_packages = ["cuda-nvrtc=#{version}", "cuda-cudart-dev=#{release}"]
    end
  end
end
