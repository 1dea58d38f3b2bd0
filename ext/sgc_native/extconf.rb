# frozen_string_literal: true

require "shellwords"
require_relative "builder"

SGC::Builder.complaint&.then { |message| abort message }

def make_escape(text) = text.gsub("$", "$$").gsub("#", "\\#")

# RubyGems sets sitearchdir in RbConfig or on make's command line, depending on its version.
File.write("Makefile", <<~MAKE)
  sitearchdir = #{make_escape(RbConfig::CONFIG.fetch("sitearchdir"))}
  ruby = #{make_escape([RbConfig.ruby, "-r", File.join(__dir__, "builder")].shelljoin)}
  export DESTINATION = $(DESTDIR)$(sitearchdir)

  .PHONY: all clean install
  all clean:
  \t@:
  install:
  \t@$(ruby) -e 'SGC::Builder.install(File.expand_path(ENV.fetch("DESTINATION")))'
MAKE
