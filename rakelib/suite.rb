# frozen_string_literal: true

require "rbconfig"

# Runs the Ruby tests under `ruby -w`, each folder of test/ in a process of its own, and adds up the results.
class Suite
  ROOT = File.expand_path("..", __dir__)
  KINDS = %w[runs assertions failures errors skips].freeze
  COUNTS = /^#{KINDS.map { |kind| "(\\d+) #{kind}" }.join(", ")}/
  WARNING = %r{^(#{Regexp.escape(ROOT)}/)?(exe|lib|test)/\S+: warning: }
  LOADER = "require 'test_helper'; require File.expand_path(ARGV.shift) while ARGV.first&.end_with?('_test.rb')"

  # TEST narrows the run to a folder or a glob. The tests of installing are slow, and have tasks of their own.
  def self.files
    chosen = ENV.fetch("TEST") { return Dir["test/**/*_test.rb"] - Dir["test/install/*"] }
    Dir[File.directory?(chosen) ? File.join(chosen, "**", "*_test.rb") : chosen]
  end

  def initialize(ruby: RbConfig.ruby, env: {}, options: [], quiet: false)
    @out = quiet ? File.open(File::NULL, "w") : $stdout
    @env = env
    @command = [ruby, "-w", "-Ilib", "-Itest", *options, "-e", LOADER]
    @totals = KINDS.map { 0 }
    @problems = []
  end

  # Gives what went wrong, if anything. TESTOPTS goes to minitest.
  def run(files = self.class.files, arguments = ENV.fetch("TESTOPTS", "").split)
    files.group_by { |file| File.dirname(file) }.each do |folder, group|
      variants(folder).each { |title, env| run_folder(title, env, [*group, *arguments]) }
    end
    @out.puts "", @totals.zip(KINDS).map { _1.join(" ") }.join(", ")
    @problems << "no test ran" if @totals.first.zero?
    @problems
  end

  def run!(...)
    problems = run(...)
    abort "Failed: #{problems.join("; ")}" unless problems.empty?
  end

  private

  # The CPU device can run either back end of the arrays, so their tests run on both unless one is asked for.
  def variants(folder)
    return { folder => {} } if folder != "test/array" || ENV["SGC_DEVICE"] == "gpu" || ENV.key?("SGC_ARRAY_BACKEND")

    %w[host cuda].to_h { |name| ["#{folder} on the #{name} back end", { "SGC_ARRAY_BACKEND" => name }] }
  end

  def run_folder(folder, env, arguments)
    @out.puts "", "== #{folder}"
    output = relay([@env.merge(env), *@command, *arguments])
    counts = output.scan(COUNTS).last
    @problems << "#{folder} (#{Process.last_status.to_s.sub(/\Apid \d+ /, "")})" unless Process.last_status.success?
    @problems << "#{folder} ended before its tests did" unless counts
    @problems << "#{folder} gave warnings" if output.match?(WARNING)
    @totals = @totals.zip(counts.to_a).map { |total, count| total + count.to_i }
  end

  def relay(command)
    output = String.new
    IO.popen(command, "rb", err: %i[child out]) do |pipe|
      output << pipe.readpartial(4096).tap { |text| (@out << text).flush } until pipe.eof?
    end
    output.force_encoding(Encoding::UTF_8).scrub
  end
end
