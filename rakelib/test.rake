# frozen_string_literal: true

require_relative "rubies"
require_relative "suite"

desc "Run the Ruby tests, on the CPU device unless SGC_DEVICE=gpu (TEST=folder or glob, TESTOPTS=for minitest)"
task(test: :extension) { Suite.new.run! }

namespace :test do
  desc "Run the Rust tests"
  task(:rust) { SGC::Builder.run(*%w[test --locked --workspace --profile plain]) or abort "The Rust tests failed." }

  desc "Run the Ruby tests on other random data (RUNS=5 seeds, drawn afresh; TEST as for test)"
  task seeds: :extension do
    seeds = Array.new(Integer(ENV.fetch("RUNS", 5))) { rand(0xFFFF) }
    failed = seeds.reject { |seed| Suite.new(env: { "SEED" => seed.to_s }).run.empty? }
    abort "Failed with the seeds #{failed.join(", ")}." unless failed.empty?
  end

  desc "Run the Ruby tests with the oldest minitest that bin/setup accepts"
  task oldest_minitest: :extension do
    Suite.new(options: ["-e", "gem 'minitest', '= #{File.read("bin/setup")[/^oldest_minitest=(.+)/, 1]}'"]).run!
  end

  Rubies::SUPPORTED.each do |minor|
    desc "Run the Ruby tests on Ruby #{minor}" unless minor == Rubies::CURRENT
    task "ruby#{minor}" => "compile:#{minor}" do
      Suite.new(ruby: Rubies.executable(minor), env: Rubies::CLEAN_ENV).run!(Suite.files_of_the_api)
    end
  end

  desc "Install the gem in each way, outside the checkout, and use it"
  task install: %w[install:source install:git install:platform]

  namespace :install do
    {
      source: ["Install the source gem into an empty directory, and use it", "gem:source"],
      git: ["Install from a Gemfile's local git: URL, and use it", []],
      platform: ["Install a precompiled gem with no cargo or libclang, and use it", "gem:platform"]
    }.each do |way, (description, package)|
      desc description
      task way => package do
        # The builds share the checkout's tree, so that only our own crates are compiled again.
        env = Rubies::CLEAN_ENV.merge("CARGO_TARGET_DIR" => File.expand_path(ENV.fetch("CARGO_TARGET_DIR", "target")))
        Suite.new(env:).run!(["test/install/#{way}_test.rb"])
      end
    end
  end
end
