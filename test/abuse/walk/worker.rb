# frozen_string_literal: true

# One process of the walk: worker.rb NAME CALLS FIRST_SEED SEED_STEP SECONDS, run in the scratch folder.
require "rubycuda"
require "madison"
%w[stock arguments call catalogue episode report].each { |file| require_relative file }

name = ARGV.shift
calls, seed, step, seconds = ARGV.map { Integer(_1) }
deadline = Time.now + seconds
EPISODE_CALLS = 2500

# The cap turns a request of a few gigabytes into a refusal. NVIDIA's driver needs the address space.
Process.setrlimit(:DATA, 3 << 29) unless SGC.gpu?
Warning[:experimental] = false

source = File.expand_path("../../fixtures/abuse", __dir__)
Dir.mkdir(name)
report = Walk::Report.new("#{name}.trail")
Dir.chdir(name) do
  catalogue = Walk::Catalogue.new(Walk::Stock::RECIPES.keys)
  $stdout = $stderr = File.open(File::NULL, "w")
  while report.calls < calls && Time.now < deadline
    # A call may have written over these.
    File.write("kernels.ptx", File.read(File.join(source, SGC.gpu? ? "kernels.ptx" : "wild.ptx")))
    File.write("texture.ptx", File.read(File.join(source, "texture.ptx")))
    Walk::Episode.new(seed, catalogue, report).run([EPISODE_CALLS, calls - report.calls].min, deadline)
    File.binwrite("../#{name}.report", Marshal.dump(report.to_h.merge(methods: catalogue.entries.size)))
    seed += step
  end
ensure
  $stdout = STDOUT
  $stderr = STDERR
end
