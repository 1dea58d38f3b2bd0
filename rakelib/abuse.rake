# frozen_string_literal: true

desc "Walk the public API at random (CALLS=1000000, or 100000 with SGC_DEVICE=gpu; SEED=n; WORKERS=n; TIME=seconds)"
task :abuse do
  require "etc"
  require_relative "../test/abuse/walk"

  gpu = (ENV["SGC_DEVICE"] ||= "cpu") == "gpu"
  calls = Integer(ENV.fetch("CALLS", gpu ? 100_000 : 1_000_000))
  seed = Integer(ENV.fetch("SEED") { rand(2**30) })
  puts "Walking from seed #{seed}. CALLS=2500 WORKERS=1 with a finding's seed repeats its episode."
  workers = Integer(ENV.fetch("WORKERS") { [Etc.nprocessors, 8].min })
  outcome = Walk::Run.new(calls:, seed:, workers:, seconds: Integer(ENV.fetch("TIME", 86_400))).call
  puts outcome
  abort unless outcome.findings.empty?
end
