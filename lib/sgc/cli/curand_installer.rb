# frozen_string_literal: true

require "sgc/cli/installer"

module SGC
  module CLI
    # Installs cuRAND's headers. Kernels need nothing else of it, so its library is not kept.
    class CurandInstaller < Installer
      # Those of CUDA 13.0 and of 12.9.
      WHEELS = { 13 => "nvidia-curand==10.4.0.*", 12 => "nvidia-curand-cu12==10.3.10.*" }.freeze

      def present? = library_in?(@dir)

      def install
        replace_folder do |fresh|
          File.rename(File.dirname(header_in(fresh)), kept = "#{fresh}.include")
          FileUtils.rm_rf((Dir.children(fresh) - [MARKER]).map { File.join(fresh, _1) })
          Dir.children(kept).grep_v(/\Acurand/).each { FileUtils.rm_rf(File.join(kept, _1)) }
          File.rename(kept, File.join(fresh, "include"))
        end
        puts "To use it, put #{File.join(@dir, "include")} in include_paths:" unless default_dir?
      end

      private

      def title = "cuRAND"
      def edition = "cuRAND for CUDA #{major}"
      def folder_name = "curand"

      def header_in(dir)
        Dir.glob("{nvidia/*/,targets/*/,}include/curand_kernel.h", base: dir).first&.then { File.join(dir, _1) }
      end

      def library_in?(dir) = !header_in(dir).nil?
      def wheels = [WHEELS.fetch(major)]
      def conda_packages = ["libcurand-dev", "cuda-version=#{VERSIONS.fetch(major)}"]
    end
  end
end
