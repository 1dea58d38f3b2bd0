# frozen_string_literal: true

require "rbconfig"

# The Ruby versions that the gem supports: the one that runs Rake, and others from conda-forge.
module Rubies
  SUPPORTED = %w[3.1 3.2 3.3 3.4 4.0].freeze
  CURRENT = RUBY_VERSION[/\d+\.\d+/]

  # Clears what would make another Ruby, or a gem installed elsewhere, load this Ruby's libraries.
  CLEAN_ENV = ENV.keys.grep(/\A(RUBYLIB|RUBYOPT|GEM_|BUNDLER?_)/).to_h { |name| [name, nil] }.freeze

  class << self
    # The interpreter, which is installed first if need be.
    def executable(minor)
      return RbConfig.ruby if minor == CURRENT

      data = ENV.fetch("XDG_DATA_HOME") { File.join(Dir.home, ".local", "share") }
      prefix = File.join(data, "sgc-ruby-cuda", "ruby-#{minor}")
      File.join(prefix, "bin", "ruby").tap { |ruby| install(minor, prefix) unless File.executable?(ruby) }
    end

    # Where a checkout keeps the extension for that Ruby.
    def library(minor) = File.join("lib", "sgc", *(minor unless minor == CURRENT), "sgc_native.so")

    private

    def install(minor, prefix)
      puts "Installing Ruby #{minor} from conda-forge in #{prefix}"
      installed = system("micromamba", "create", "--quiet", "--yes", "-p", prefix, "-c", "conda-forge", "ruby=#{minor}")
      abort "Ruby #{minor} comes from conda-forge: install micromamba and put it on the PATH." if installed.nil?
      abort "micromamba could not install Ruby #{minor}." unless installed
    end
  end
end
