# frozen_string_literal: true

require "sgc/cli/installer"

module SGC
  module CLI
    # Installs nvcc, with its back end and the CUDA headers, into a folder of their own.
    class NvccInstaller < Installer
      # `install all` goes on without it.
      class NoWheel < Failure; end

      WHEELS = %w[cuda-nvcc nvvm cuda-crt cuda-runtime cuda-cccl cuda-profiler-api].freeze

      # Whether the folder has an nvcc, or, unless a version or folder was asked for, the gem finds one that suits.
      def present? = (library_in?(@dir) && @asked) || (!@asked && found_elsewhere?)

      def install
        replace_folder
        puts "To use it, set SGC_NVCC=#{@dir}" unless default_dir?
        warn "sgc-cuda: warning: nvcc also needs the host's C++ compiler; install g++" unless working([%w[g++]])
      end

      private

      def title = "nvcc"
      def edition = "nvcc #{version}"
      def folder_name = "nvcc"
      def library_in?(dir) = Dir.glob("{bin,nvidia/*/bin}/nvcc", base: dir).any?

      def found_elsewhere?
        Native.nvcc(gpu)
      rescue CU::CUStandardError
        false
      end

      def fetch(dir)
        return super if major > 12 || working(CONDAS)

        raise NoWheel, "NVIDIA's wheels for CUDA 12 have no nvcc; put a conda client on the PATH, or use the toolkit's"
      end

      def pip_command(dir) = (super if major > 12)
      def wheels = WHEELS.map { |name| "nvidia-#{name}==#{release}.*" }
      def conda_packages = %w[nvcc-impl cudart-dev cccl profiler-api].map { |name| "cuda-#{name}=#{release}" }
    end
  end
end
