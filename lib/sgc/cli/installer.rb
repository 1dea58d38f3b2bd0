# frozen_string_literal: true

require "fileutils"
require "tmpdir"
require "sgc/native"

module SGC
  module CLI
    # Fetches NVIDIA's packages with pip or a conda client, in the version that suits the GPU.
    # A subclass gives the `title`, the `edition`, the `folder_name`, the packages, `library_in?`, `present?` and
    # `install`.
    class Installer
      PIPS = [%w[python3 -m pip], %w[pip3], %w[pip]].freeze
      CONDAS = [%w[micromamba], %w[mamba], %w[conda]].freeze
      # What is installed for each major version of CUDA. The first of 13 suits all its drivers, and only the last of 12
      # knows the cards that came out under it.
      VERSIONS = { 13 => "13.0", 12 => "12" }.freeze
      # Marks a folder that this command made, and so may change.
      MARKER = ".installed-by-sgc-cuda"

      def initialize(version: nil, dir: nil)
        @asked = version || dir
        @version_asked = version
        @dir = dir ? File.expand_path(dir) : default_dir
        @dir = File.realpath(@dir) if File.exist?(@dir)
      end

      private

      # Yields a scratch folder beside the real one, and a folder in it that has the packages.
      def fetching
        check_replaceable
        warn_of_mismatch
        FileUtils.mkdir_p(File.dirname(@dir))
        Dir.mktmpdir(".#{folder_name}-", File.dirname(@dir)) do |scratch|
          fetch(fresh = File.join(scratch, "new"))
          File.write(File.join(fresh, MARKER), "#{version}\n")
          yield scratch, fresh
        end
      end

      # What was there stays until the new copy is whole. A block may change that first.
      def replace_folder
        fetching do |scratch, fresh|
          yield fresh if block_given?
          File.rename(@dir, File.join(scratch, "old")) if File.exist?(@dir)
          File.rename(fresh, @dir)
        end
        puts "#{edition} is in #{@dir}"
      end

      def default_dir
        data = ENV.fetch("XDG_DATA_HOME", "")
        data = File.join(Dir.home, ".local", "share") unless data.start_with?("/")
        File.join(data, "sgc-ruby-cuda", folder_name)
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
          raise Failure, "no #{title} suits this GPU: it needs driver 525 or newer, and a card of compute " \
                         "capability 5.0 or higher. For the CPU device, ask for --version 13.0"
        end
      end

      # The packages of one release differ in their last number.
      def release = version[/\A\d+(\.\d+)?/]

      def warn_of_mismatch
        return if major <= (best_major || 0)

        warn "sgc-cuda: warning: #{edition} does not suit this machine's driver or card; see `sgc-cuda doctor`"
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
          puts "Installing #{edition}: #{command.join(" ")}"
          $stdout.flush
          system({ "PIP_ROOT_USER_ACTION" => "ignore" }, *command, in: File::NULL) && library_in?(dir)
        end
        raise Failure, "#{edition} could not be fetched (see above); nothing was changed" unless fetched
      end

      def pip_command(dir)
        options = %w[--quiet --disable-pip-version-check --no-deps --no-compile --no-user --only-binary :all:]
        working(PIPS)&.then { |pip| [*pip, "install", *options, "--target", dir, *wheels] }
      end

      def conda_command(dir)
        options = %w[--yes --quiet --override-channels --channel conda-forge]
        working(CONDAS)&.then { |conda| [*conda, "create", *options, "--prefix", dir, *conda_packages] }
      end

      def working(commands) = commands.find { |command| system(*command, "--version", %i[out err] => File::NULL) }
    end
  end
end
