# frozen_string_literal: true

require_relative "rubies"

builder = File.expand_path("../ext/sgc_native/builder.rb", __dir__)
# A host that only runs the tests may have been given the built extension and not its sources.
require builder if File.exist?(builder)

desc "Build the extension (SGC_PROFILE=dev builds sooner and runs slower)"
task compile: "compile:#{Rubies::CURRENT}"

namespace :compile do
  [*Rubies::SUPPORTED, Rubies::CURRENT].uniq.each do |minor|
    task(minor) { SGC::Builder.build(Rubies.library(minor), ruby: Rubies.executable(minor)) }
  end
end

# Brings the extension up to date, or takes a prebuilt one as it is where there is no cargo.
task :extension do
  can_build = defined?(SGC::Builder) && SGC::Builder.cargo
  Rake::Task[:compile].invoke if can_build || !File.exist?(Rubies.library(Rubies::CURRENT))
end

desc "Remove what was built"
task(:clean) { rm_rf ["target", "pkg", "doc", ".yardoc", *Dir["lib/sgc/**/*.so"]] }
