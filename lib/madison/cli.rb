# frozen_string_literal: true

require "madison"
require "madison/cli/commands"
require "madison/cli/group_commands"
require "madison/cli/index_command"
require "madison/cli/link_command"
require "madison/cli/options"
require "madison/cli/search_command"

module Madison
  # The `madison` command.
  #
  # @api private
  class CLI
    # The command line is at fault.
    class UsageError < Error; end

    # Runs a command line. A closed pipe ends the process quietly, by its signal.
    #
    # @return [Integer] the exit status: 0 for success, 1 for a file or device at fault, 2 for the command line
    def self.run(arguments)
      options = Options.new(arguments)
      options.reply ? $stdout.puts(options.reply) : command(options).run
      $stdout.flush
      0
    rescue Errno::EPIPE
      raise SignalException, "PIPE"
    rescue UsageError, OptionParser::ParseError => e
      fail_with(2, e.message, "Try 'madison --help'.")
    rescue SystemCallError => e
      fail_with(1, e.message.sub(/\A(.*?)(?: @ \w+)? - (.*)\z/m, '\2: \1'))
    rescue Error, RuntimeError, ArgumentError, IOError, NoMemoryError => e
      fail_with(1, e.message)
    end

    private_class_method def self.command(options)
      special = { "link" => LinkCommand, "groups" => GroupCommands, "dedupe" => GroupCommands, "index" => IndexCommand,
                  "search" => SearchCommand }
      special.fetch(options.command, Commands).new(options)
    end

    private_class_method def self.fail_with(status, message, *advice)
      warn "madison: #{message}", *advice
      status
    end
  end
end
