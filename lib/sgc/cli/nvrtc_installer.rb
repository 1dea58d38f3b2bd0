# frozen_string_literal: true

require "fileutils"
require "tmpdir"
require "sgc/native"

module SGC
  module CLI
    # Installs NVIDIA's packages of NVRTC and the CUDA headers into one folder, with pip or a conda client.
    class NvrtcInstaller
      # The compiler, the runtime's headers, libcu++, and the headers that <mma.h> needs.
      WHEELS = {
        "12" => %w[nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12 nvidia-cuda-cccl-cu12 nvidia-cuda-nvcc-cu12],
        "13" => %w[nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-cccl nvidia-cuda-crt]
      }.freeze
      PIPS = [%w[python3 -m pip], %w[pip3], %w[pip]].freeze
      CONDAS = [%w[micromamba], %w[mamba], %w[conda]].freeze
      # What is installed for each major version of CUDA. The first of 13 suits all its drivers, and only the last of 12
      # knows the cards that came out under it.
      VERSIONS = { 13 => "13.0", 12 => "12" }.freeze
      # Marks a folder that this command made, and so may replace.
      MARKER = ".installed-by-sgc-cuda"

      def initialize(version: nil, dir: nil)
        @asked = version || dir
        @version_asked = version
        @dir = dir ? File.expand_path(dir) : default_dir
        @dir = File.realpath(@dir) if File.exist?(@dir)
      end

      # Whether the folder has an NVRTC that suits, or, unless a version or folder was asked for, the gem finds one.
      def present? = library_in?(@dir, gpu || @version_asked ? major : "1[23]") || (!@asked && found_elsewhere?)

      # What was there stays until the new copy is whole.
      def install
        check_replaceable
        warn_of_mismatch
        FileUtils.mkdir_p(File.dirname(@dir))
        Dir.mktmpdir(".nvrtc-", File.dirname(@dir)) do |scratch|
          fresh = File.join(scratch, "new")
          fetch(fresh)
          File.write(File.join(fresh, MARKER), "#{version}\n")
          File.rename(@dir, File.join(scratch, "old")) if File.exist?(@dir)
          File.rename(fresh, @dir)
        end
        puts "NVRTC #{version} is in #{@dir}"
        puts "To use it, set SGC_NVRTC=#{@dir}" unless default_dir?
      end

      private

      def default_dir
        data = ENV.fetch("XDG_DATA_HOME", "")
        data = File.join(Dir.home, ".local", "share") unless data.start_with?("/")
        File.join(data, "sgc-ruby-cuda", "nvrtc")
      rescue ArgumentError
        raise Failure, "there is no home directory; name a folder with --dir"
      end

      def default_dir?
        File.identical?(@dir, default_dir)
      rescue Failure
        false
      end

      # NVIDIA's driver and its oldest card, if the machine has them.
      def gpu
        defined?(@gpu) ? @gpu : @gpu = Native.survey
      end

      def best_major = gpu ? Native.best_cuda(gpu) : VERSIONS.keys.max
      def major = version.to_i

      def version
        @version_asked || VERSIONS.fetch(best_major) do
          raise Failure, "no NVRTC suits this GPU: compiling needs driver 525 or newer, and a card of compute " \
                         "capability 5.0 or higher. For the CPU device, ask for --version 13.0"
        end
      end

      def warn_of_mismatch
        return if major <= (best_major || 0)

        warn "sgc-cuda: warning: NVRTC #{version} does not suit this machine's driver or card; see `sgc-cuda doctor`"
      end

      def library_in?(dir, major = "1[23]") = Dir.glob("{lib,nvidia/*/lib}/libnvrtc.so.#{major}", base: dir).any?

      def found_elsewhere?
        _library, _version, mismatch = Native.nvrtc(gpu)
        mismatch.nil?
      rescue CU::CUStandardError
        File.exist?(ENV.fetch("SGC_NVRTC", ""))
      end

      def check_replaceable
        return if !File.exist?(@dir) || Dir.empty?(@dir) || File.exist?(File.join(@dir, MARKER)) || default_dir?

        raise Failure, "#{@dir} holds something else, which installing would replace; name a new or empty folder"
      end

      def fetch(dir)
        commands = [pip_command(dir), conda_command(dir)].compact
        raise Failure, "this needs pip (Debian's python3-pip) or a conda client on the PATH" if commands.empty?

        fetched = commands.any? do |command|
          FileUtils.rm_rf(dir)
          puts "Installing NVRTC #{version}: #{command.join(" ")}"
          $stdout.flush
          system({ "PIP_ROOT_USER_ACTION" => "ignore" }, *command, in: File::NULL) && library_in?(dir)
        end
        raise Failure, "NVRTC #{version} could not be fetched (see above); nothing was changed" unless fetched
      end

      def pip_command(dir)
        return unless (pip = working(PIPS))

        compiler, *headers = WHEELS.fetch(major.to_s)
        options = %w[--quiet --disable-pip-version-check --no-deps --no-compile --no-user --only-binary :all:]
        [*pip, "install", *options, "--target", dir, "#{compiler}==#{version}.*",
         *headers.map { |name| "#{name}==#{release}.*" }]
      end

      def conda_command(dir)
        return unless (conda = working(CONDAS))

        options = %w[--yes --quiet --override-channels --channel conda-forge]
        [*conda, "create", *options, "--prefix", dir, "cuda-nvrtc=#{version}", "cuda-cudart-dev=#{release}"]
      end

      # The packages of one release differ in their last number.
      def release = version[/\A\d+(\.\d+)?/]

      def working(commands) = commands.find { |command| system(*command, "--version", %i[out err] => File::NULL) }
    end
  end
end
