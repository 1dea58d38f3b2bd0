# frozen_string_literal: true

require_relative "suite"

desc "Validate the RBS signatures, and check them against a run of the tests"
task rbs: "rbs:test"

namespace :rbs do
  # Debian names the command after Ruby's version.
  task(:validate) { ruby "-e", "load Gem.bin_path('rbs', 'rbs')", "--", "-I", "sig", "validate", "--silent" }

  task test: %i[validate extension] do
    require "tempfile"
    lines = Tempfile.create do |report|
      env = { "SGC_RBS_REPORT" => report.path, "SGC_ARRAY_BACKEND" => "host" }
      # The wrappers change arities and timings that some tests assert, so `rake test` judges the tests themselves.
      Suite.new(env:, options: %w[-r./rakelib/signature_check], quiet: true)
           .run(Suite.files_of_the_api.grep_v(%r{/abuse/}), %w[--seed 1])
      File.readlines(report.path, chomp: true).uniq.map { |line| line.split(" ", 3) }.group_by(&:first)
    end
    checked, mismatches = %w[checked mismatch].map { |kind| lines.fetch(kind, []).uniq { |_, method| method } }
    mismatches.each { |_, method, message| puts "#{method}: #{message}" }
    puts "#{checked.size} methods checked against their signatures, #{mismatches.size} mismatches"
    abort "Failed: the signatures do not fit the tests." if checked.empty? || mismatches.any?
  end
end
