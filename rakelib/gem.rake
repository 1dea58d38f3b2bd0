# frozen_string_literal: true

require_relative "rubies"

def load_gemspec
  require "rubygems"
  require "rubygems/package"
  Gem::Specification.load("sgc-ruby-cuda.gemspec").dup
end

# Packs the spec's files, each from its own path unless `origins` names another, into pkg/.
def pack_gem(spec, origins = {})
  require "tmpdir"
  mkdir_p "pkg", verbose: false
  package = File.expand_path(spec.file_name, "pkg")
  Dir.mktmpdir do |stage|
    spec.files.each do |file|
      FileUtils.mkdir_p(File.dirname(File.join(stage, file)))
      FileUtils.cp(origins.fetch(file, file), File.join(stage, file), preserve: true)
    end
    Dir.chdir(stage) { Gem::Package.build(spec, false, false, package) }
  end
end

namespace :gem do
  desc "Build the source gem in pkg/"
  task(:source) { pack_gem(load_gemspec) }

  desc "Build a precompiled gem in pkg/, for this Ruby or for a range of versions such as RUBIES=3.1-4.0"
  task :platform do
    # A gem can declare only a range of Ruby versions, so it needs a library for each one in the range.
    ends = ENV.fetch("RUBIES", Rubies::CURRENT).split("-").map { |minor| Rubies::SUPPORTED.index(minor) }
    minors = ends.size.between?(1, 2) && ends.all? ? Rubies::SUPPORTED[ends.first..ends.last] : []
    abort "RUBIES must be one of #{Rubies::SUPPORTED.join(", ")}, or a range of them such as 3.1-4.0." if minors.empty?
    minors.each { |minor| Rake::Task["compile:#{minor}"].invoke }

    libraries = minors.to_h { |minor| ["lib/sgc/#{minor}/sgc_native.so", Rubies.library(minor)] }
    spec = load_gemspec
    spec.platform = Gem::Platform.local
    spec.extensions = []
    spec.requirements = spec.requirements.grep_v(/Rust/)
    spec.files = spec.files.grep_v(%r{\A(ext/|Cargo\.)}) + libraries.keys
    spec.required_ruby_version = [">= #{minors.first}", "< #{Gem::Version.new("#{minors.last}.0").bump}.dev"]
    pack_gem(spec, libraries)
  end
end
