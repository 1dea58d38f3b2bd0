# frozen_string_literal: true

require "optparse"

module SGC
  # The `sgc-cuda` command. It loads the extension only when a command needs it.
  module CLI
    # Ends the command with its message.
    class Failure < StandardError; end

    USAGE = <<~TEXT
      Usage: sgc-cuda COMMAND [options]

          doctor           check the driver, the devices, NVRTC and the cache, and run a kernel
          install-nvrtc    install NVIDIA's run-time compiler, without root or a CUDA toolkit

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
        options = parse(arguments, "install-nvrtc [options]") do |parser|
          parser.on("--version VERSION", /\A1[23](?:\.\d+){0,2}\z/,
                    "such as 12 or 13.0; by default, what suits the GPU")
          parser.on("--dir DIRECTORY", /.+/, "where to put it; by default, where the gem looks first")
          parser.on("--if-missing", "do nothing if there is an NVRTC already")
        end
        require "sgc/cli/nvrtc_installer"
        installer = NvrtcInstaller.new(**options.slice(:version, :dir))
        installer.install unless options[:"if-missing"] && installer.present?
        0
      end

      def parse(arguments, synopsis)
        parser = OptionParser.new("Usage: sgc-cuda #{synopsis}")
        yield parser if block_given?
        {}.tap do |options|
          extra = parser.parse(arguments, into: options)
          raise OptionParser::NeedlessArgument, extra.first unless extra.empty?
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
