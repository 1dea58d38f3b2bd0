# frozen_string_literal: true

require "sgc/cli/installer"

module SGC
  module CLI
    # Adds cuBLAS, cuFFT and cuSOLVER to one folder, where they find each other.
    class LibraryInstaller < Installer
      NEEDS = { "cublas" => [], "cufft" => %w[nvjitlink], "cusolver" => %w[cublas cusparse nvjitlink] }.freeze
      # Each library is numbered in its own way. These are those of CUDA 13.0.2 and of 12.9.1.
      WHEELS = {
        "cublas" => { 13 => "13.1.0", 12 => "12.9.1" }, "cufft" => { 13 => "12.0.0", 12 => "11.4.1" },
        "cusolver" => { 13 => "12.0.4", 12 => "11.7.5" }, "cusparse" => { 13 => "12.6.3", 12 => "12.5.10" },
        "nvjitlink" => { 13 => "13.0.88", 12 => "12.9.86" }
      }.freeze

      def initialize(names, **options)
        @names = names
        super(**options)
      end

      # Whether the folder has them, or, unless a version or folder was asked for, the gem finds them.
      def present? = library_in?(@dir) || (!@asked && @names.all? { |name| found_elsewhere?(name) })

      # Each file takes its place whole, and a process that has the old one loaded keeps that.
      def install
        fetching do |_, fresh|
          Dir.glob("**/*", File::FNM_DOTMATCH, base: fresh).sort_by { |path| main?(path) ? 1 : 0 }.each do |path|
            from, to = [fresh, @dir].map { |folder| File.join(folder, path) }
            File.lstat(from).directory? ? FileUtils.mkdir_p(to) : File.rename(from, to)
          end
        end
        puts "#{edition} #{@names.one? ? "is" : "are"} in #{@dir}"
        puts "To use that, set #{@names.map { |name| "SGC_#{name.upcase}=#{@dir}" }.join(" ")}" unless default_dir?
      end

      private

      def title = @names.map { |name| LIBRARIES.fetch(name) }.join(", ").sub(/, (?!.*,)/, " and ")
      def edition = "#{title} for CUDA #{major}"
      def folder_name = "libraries"

      # cuFFT and cuSOLVER are numbered one behind CUDA.
      def file_of(name) = "lib#{name}.so.#{name == "cublas" ? major : major - 1}"

      # These go last, so that the gem never finds one without what it needs.
      def main?(path) = @names.any? { |name| File.basename(path) == file_of(name) }

      def library_in?(dir) = @names.all? { |name| Dir.glob("{lib,nvidia/*/lib}/#{file_of(name)}", base: dir).any? }

      def found_elsewhere?(name)
        Native.library(name, gpu)
      rescue CU::CUStandardError
        false
      end

      def wheels
        packages = @names.flat_map { |name| [name, *NEEDS.fetch(name)] }.uniq
        packages.map { |name| "nvidia-#{name}#{"-cu12" if major == 12}==#{WHEELS.dig(name, major)}.*" }
      end

      def conda_packages = [*@names.map { |name| "lib#{name}" }, "cuda-version=#{VERSIONS.fetch(major)}"]
    end
  end
end
