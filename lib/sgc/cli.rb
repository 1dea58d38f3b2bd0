# frozen_string_literal: true

require "optparse"

module SGC
  # The `sgc-cuda` command. It loads the extension only when a command needs it.
  module CLI
    # Ends the command with its message.
    class Failure < StandardError; end

    # What arrays use on a GPU, by their names for `install`.
    LIBRARIES = { "cublas" => "cuBLAS", "cufft" => "cuFFT", "cusolver" => "cuSOLVER" }.freeze

    USAGE = <<~TEXT
      Usage: sgc-cuda COMMAND [options]

          doctor           check the driver, the devices, NVIDIA's libraries and the cache, and run a kernel
          install NAME...  install nvrtc, nvcc, curand, cublas, cufft, cusolver or all, without root
          install-nvrtc    the same as `install nvrtc`

      `sgc-cuda COMMAND --help` lists a command's options.
    TEXT

    class << self
      # @return [Integer] the exit status: 1 for a failure, 2 for a mistake in the arguments
      def run(argv)
        dispatch(*argv.map { |argument| argument.valid_encoding? ? argument : argument.b })
      rescue OptionParser::ParseError => e
        complain("#{e.message}\n\n#{USAGE}", 2)
      rescue Errno::EPIPE
        0
      rescue Failure, SystemCallError, LoadError => e
        complain(e.message, 1)
      rescue Interrupt
        130
      end

      private

      def dispatch(command = nil, *arguments)
        case command
        when "doctor" then doctor(arguments)
        when "install-nvrtc" then install_nvrtc(arguments)
        when "install" then install_named(arguments)
        when "help", "-h", "--help" then $stdout.write(USAGE) && 0
        else complain("#{command ? "unknown command #{command.inspect}" : "a command is needed"}\n\n#{USAGE}", 2)
        end
      end

      def doctor(arguments)
        parse(arguments, "doctor")
        require "sgc/cli/doctor"
        Doctor.new.run ? 0 : 1
      end

      def install_nvrtc(arguments)
        install(["nvrtc"], parse(arguments, "install-nvrtc [options]") { install_options(_1) })
      end

      def install_named(arguments)
        options = parse(arguments, "install NAME... [options]", names = []) { install_options(_1) }
        known = ["nvrtc", *LIBRARIES.keys, "curand", "nvcc"]
        asked = names.map(&:downcase)
        names = asked.flat_map { |name| name == "all" ? known : name }.uniq
        raise OptionParser::MissingArgument, "NAME" if names.empty?
        raise OptionParser::InvalidArgument, (names - known).first unless (names - known).empty?

        install(names, options, needs_nvcc: asked.include?("nvcc"))
      end

      def install_options(parser)
        parser.on("--version VERSION", /\A1[23](?:\.\d+){0,2}\z/,
                  "of CUDA, such as 12 or 13.0; by default, what suits the GPU")
        parser.on("--dir DIRECTORY", /.+/, "where to put it; by default, where the gem looks first")
        parser.on("--if-missing", "do nothing if it is there already")
      end

      def install(names, options, needs_nvcc: false)
        %w[curand library nvcc nvrtc].each { require "sgc/cli/#{_1}_installer" }
        installers(names, options.slice(:version, :dir)).each do |installer|
          installer.install unless options[:"if-missing"] && installer.present?
        rescue NvccInstaller::NoWheel => e
          needs_nvcc ? raise : warn("sgc-cuda: warning: nvcc was left out: #{e.message}")
        end
        0
      end

      # Each but the libraries has a folder that is replaced whole, so several get one each below a chosen folder.
      def installers(names, options)
        kinds = { "nvrtc" => NvrtcInstaller, "nvcc" => NvccInstaller, "curand" => CurandInstaller }
        folders = names.group_by { |name| kinds.key?(name) ? name : "libraries" }
        folders.map do |folder, members|
          own = folders.one? || !options[:dir] ? options : options.merge(dir: File.join(options[:dir], folder))
          kinds.key?(folder) ? kinds[folder].new(**own) : LibraryInstaller.new(members, **own)
        end
      end

      # Arguments that are no options go to `names`, if the command takes any.
      def parse(arguments, synopsis, names = nil)
        parser = OptionParser.new("Usage: sgc-cuda #{synopsis}")
        yield parser if block_given?
        {}.tap do |options|
          extra = parser.parse(arguments, into: options)
          raise OptionParser::NeedlessArgument, extra.first unless names || extra.empty?

          names&.concat(extra)
        end
      end

      def complain(message, status)
        $stderr.write("sgc-cuda: #{message.chomp}\n")
        status
      end
    end
  end
  private_constant :CLI
end
