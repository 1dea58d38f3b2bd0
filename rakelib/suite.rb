# frozen_string_literal: true

require "etc"
require "open3"
require "rbconfig"

# Runs the Ruby tests under `ruby -w`, each folder of test/ in a process of its own, and adds up the results.
class Suite
  ROOT = File.expand_path("..", __dir__)
  KINDS = %w[runs assertions failures errors skips].freeze
  COUNTS = /^#{KINDS.map { |kind| "(\\d+) #{kind}" }.join(", ")}/
  WARNING = %r{^(#{Regexp.escape(ROOT)}/)?(exe|lib|test)/\S+: warning: }
  # These start first, so that none is left to run alone at the end.
  SLOW = %w[test/science test/ruby_kernel test/cuda_array test/numo test/host_array test/madison test/array].freeze
  LOADER = "require 'test_helper'; require File.expand_path(ARGV.shift) while ARGV.first&.end_with?('_test.rb')"

  # TEST narrows the run to a folder or a glob. The tests of installing are slow, and have tasks of their own.
  def self.files
    chosen = ENV.fetch("TEST") { return Dir["test/**/*_test.rb"] - Dir["test/install/*"] }
    Dir[File.directory?(chosen) ? File.join(chosen, "**", "*_test.rb") : chosen]
  end

  # Without the sweeps of each back end's kernels, whose outcome does not depend on the Ruby that runs them.
  def self.files_of_the_api = files.grep_v(%r{\Atest/(cuda|host)_array/})

  def initialize(ruby: RbConfig.ruby, env: {}, options: [], quiet: false)
    @out = quiet ? File.open(File::NULL, "w") : $stdout
    @env = env
    @command = [ruby, "-w", "-Ilib", "-Itest", *options, "-e", LOADER]
    @totals = KINDS.map { 0 }
    @problems = []
    @reporting = Mutex.new
  end

  # Gives what went wrong, if anything. TESTOPTS goes to minitest.
  def run(files = self.class.files, arguments = ENV.fetch("TESTOPTS", "").split)
    folders = files.group_by { |file| File.dirname(file) }.sort_by { |folder, _| SLOW.include?(folder) ? 0 : 1 }
    runs = folders.flat_map { |folder, group| variants(folder).map { |title, env| [title, env, group + arguments] } }
    side_by_side(runs) { |title, env, words| run_folder(title, env, words) }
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
    is_chosen = [ENV, @env].any? { _1.key?("SGC_ARRAY_BACKEND") }
    return numo_variants if folder == "test/numo" && !is_chosen
    return { folder => {} } if !%w[test/array test/science].include?(folder) || is_chosen || ENV["SGC_DEVICE"] == "gpu"

    %w[host cuda].to_h { |name| ["#{folder} on the #{name} back end", { "SGC_ARRAY_BACKEND" => name }] }
  end

  # The tests' arrays are small, so they reach the device only under a lower limit.
  def numo_variants
    { "test/numo on the host" => {},
      "test/numo on the device" => { "SGC_ARRAY_BACKEND" => "cuda", "SGC_NUMO_SMALL" => "0" },
      "test/numo moving between them" => { "SGC_ARRAY_BACKEND" => "cuda", "SGC_NUMO_SMALL" => "8" } }
  end

  # Tests that measure a GPU's free memory need it to themselves, so there JOBS is 1 unless it is set.
  def side_by_side(runs)
    jobs = Integer(ENV.fetch("JOBS") { ENV["SGC_DEVICE"] == "gpu" ? 1 : [Etc.nprocessors, 4].min })
    queue = Queue.new.tap { |waiting| runs.each { waiting << _1 } }.close
    Array.new(jobs) { Thread.new { loop { yield queue.pop || break } } }.each(&:join)
  end

  def run_folder(title, env, arguments)
    output, status = Open3.capture2e(@env.merge(env), *@command, *arguments)
    @reporting.synchronize { report(title, output.force_encoding(Encoding::UTF_8).scrub, status) }
  end

  def report(title, output, status)
    @out.puts "", "== #{title}", output
    @out.flush
    counts = output.scan(COUNTS).last
    @problems << "#{title} (#{status.to_s.sub(/\Apid \d+ /, "")})" unless status.success?
    @problems << "#{title} ended before its tests did" unless counts
    @problems << "#{title} gave warnings" if output.match?(WARNING)
    @totals = @totals.zip(counts.to_a).map { |total, count| total + count.to_i }
  end
end
