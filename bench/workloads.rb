# frozen_string_literal: true

# The everyday programs of bench/workloads/programs.rb against PyTorch: ruby -Ilib bench/workloads.rb
#
# Ours run in two processes. The first starts with empty caches, the driver's too. It gives the first calls, and the
# calls straight after them, for which the compiler is often not ready. The second finds the caches as the first left
# them, and gives the warm times.

require "open3"
require "tmpdir"
require "rubycu"
require_relative "helper"

abort "bench/workloads.rb needs a GPU" unless SGC.gpu?

Timing = Struct.new(:first_call, :warm, :checksum)

# The driver translates the interpreter at a process's first operation, which in the workloads is part of a set-up.
FIRST_OPERATION = <<~RUBY
  a = SGC::CU::DeviceArray[1.0].tap(&:to_a)
  start = Time.now
  (a + a).to_a
  puts "start \#{Time.now - start}"
RUBY

def timings(env, *command)
  out, err, status = Open3.capture3(env, *command)
  failures = out.lines.grep(/ERROR/)
  abort "#{command.join(" ")} failed:\n#{failures.join}#{err}" unless status.success? && failures.empty?
  out.lines.grep_v(/^#/).map(&:split).to_h { |name, *figures| [File.basename(name), Timing.new(*figures.map(&:to_f))] }
end

def with_empty_caches
  Dir.mktmpdir { yield({ "SGC_CACHE_DIR" => "#{_1}/gem", "CUDA_CACHE_PATH" => "#{_1}/driver" }) }
end

def ms(seconds) = format(seconds < 0.001 ? "%.3f ms" : "%.1f ms", seconds * 1e3)

def geometric_mean(ratios) = Math.exp(ratios.sum { Math.log(_1) } / ratios.size)

# PyTorch goes first, so that neither side's first product has to fetch cuBLAS from the disk.
torch = timings({}, "python3", "#{__dir__}/peers/workloads.py", "torch")
cold, warm = with_empty_caches { |env| Array.new(2) { timings(env, *Bench::RUBY, "#{__dir__}/workloads/programs.rb") } }
start = with_empty_caches { |env| timings(env, *Bench::RUBY, "-rrubycu", "-e", FIRST_OPERATION)["start"].first_call }
names = warm.keys & torch.keys

names.product([cold, warm]) do |name, run|
  ours, theirs = [run, torch].map { _1[name].checksum }
  tolerance = name == "monte_carlo" ? 5e-3 : 1e-3
  abort "#{name} gave #{ours}, and PyTorch #{theirs}" unless (ours - theirs).abs <= tolerance * theirs.abs
end

ratios = ->(run) { names.to_h { [_1, run[_1].warm / torch[_1].warm] } }
Bench.heading "Program", "Warm", "PyTorch, warm", "Ratio", "First call", "PyTorch, first call",
              "The calls after the first"
ratios[warm].each do |name, ratio|
  Bench.row name, ms(warm[name].warm), ms(torch[name].warm), format("%.2f", ratio),
            ms(cold[name].first_call), ms(torch[name].first_call), ms(cold[name].warm)
end

first_calls = [cold, torch].map { |run| names.sum { run[_1].first_call } }
heat = [warm["heat"].warm, torch["heat_compiled"].warm]
puts
Bench.heading "Against PyTorch", "Ours / theirs", "Target"
Bench.row "Warm, geometric mean", format("%.2f", geometric_mean(ratios[warm].values)), "at most 0.55"
Bench.row "Warm, the worst", format("%.2f", ratios[warm].values.max), "at most 1.1"
Bench.row "The calls after the first, geometric mean", format("%.2f", geometric_mean(ratios[cold].values)), "none"
Bench.row "`heat`, against `torch.compile`: #{heat.map { ms(_1) }.join(" and ")}", format("%.2f", heat.reduce(:/)),
          "at most 1"
Bench.row "First calls, in total: #{first_calls.map { ms(_1) }.join(" and ")}", format("%.2f", first_calls.reduce(:/)),
          "at most 2"
Bench.row "The same with the #{ms(start)} in which the driver translates the interpreter",
          format("%.2f", (first_calls.first + start) / first_calls.last), "at most 2"
