# frozen_string_literal: true

# The suite runs on the CPU device unless SGC_DEVICE=gpu asks for a GPU, whose absence is then a failure.
ENV["SGC_DEVICE"] ||= "cpu"
ENV["SGC_CPU_CHECKS"] ||= "strict"

require "minitest/autorun"
require "open3"
require "rbconfig"
require "timeout"
require "tmpdir"

# What every test may use.
module TestHelper
  ROOT = File.expand_path("..", __dir__)

  class << self
    attr_accessor :seed
  end

  def gpu? = ENV.fetch("SGC_DEVICE") == "gpu"
  def gpu_only(reason) = gpu? || skip("needs a GPU: #{reason}")
  def cpu_only(reason) = gpu? && skip("CPU device only: #{reason}")

  def fixture(*path) = File.join(ROOT, "test", "fixtures", *path)

  # Seeded by minitest's --seed, so that a failure can be repeated.
  def rng = @rng ||= Random.new(TestHelper.seed + name.sum)

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  # Runs Ruby with this checkout on its load path, and gives stdout, stderr and the status.
  def run_ruby(*args, env: {}, **options)
    Open3.capture3(env, RbConfig.ruby, "-w", "-I", File.join(ROOT, "lib"), *args, **options)
  end

  # Runs a program in a fresh process, which must succeed, and gives its stdout.
  def in_process(program, env: {})
    out, err, status = run_ruby("-e", program, env:)
    assert_predicate status, :success?, "the program failed:\n#{out}#{err}"
    out
  end

  def assert_raises_with(error_class, *patterns, &)
    error = assert_raises(error_class, &)
    patterns.each { |pattern| assert_match pattern, error.message }
    error
  end

  # Without Ruby's warnings about the code under test, such as an operator whose result is not used.
  def unwarned
    verbose = $VERBOSE
    $VERBOSE = nil
    yield
  ensure
    $VERBOSE = verbose
  end

  def with_gc_stress
    GC.stress = true
    yield
  ensure
    GC.stress = false
  end
end

Minitest::Test.include(TestHelper)

# Minitest has had no `seed` of its own before 5.16, and makes one up unless it is given one. A fixed seed gives a
# commit the same data on every machine; `rake test:seeds` tries others.
given = ARGV.join(" ")[/(?:\A| )(?:-s|--seed)[ =]?(\d+)/, 1] || ENV.fetch("SEED", "1")
TestHelper.seed = Integer(ENV["SEED"] = given)
