# frozen_string_literal: true

# Which bugs of test/fixtures/ptx/planted.cu the CPU device finds, and which compute-sanitizer's tools do.
#
# Each faulty kernel has a process for each tool. LOGS names a folder for what the tools print.
require_relative "helper"

TOOLS = { "memcheck" => %w[--leak-check full --padding 32], "racecheck" => [],
          "initcheck" => %w[--initcheck-address-space all], "synccheck" => [] }.freeze
# The faulty form of this one does not end on a GPU.
HANGS = "barrier_in_uneven_loop"

# The pool's memory has no bounds that the tools can see, so these are plain allocations.
def launch(compiled, name)
  pointers = [[*1..128], [0] * 128, nil, [0] * 128].map do |values|
    CUDevice.malloc(512).tap { |pointer| values && CUMemory.transfer(from: values.pack("l*"), to: pointer) }
  end
  compiled.function(name).call(*pointers, 100, grid: 2, block: 64)
  CUContext.synchronize
  pointers.each(&:free)
end

def on_gpu(names, fixed)
  context = CUContext.create(CUDevice.get(0))
  compiled = Planted.compile(fixed:)
  names.each { launch(compiled, _1) }
  context.destroy
rescue CUStandardError => e
  puts "raised #{e.class}"
end

def found_on_cpu(fixed)
  compiled = Planted.compile(fixed:)
  Planted::NAMES.select do |name|
    Planted.run(compiled, name)
    false
  rescue CULaunchFailedError
    true
  end
end

def reports?(tool, *arguments)
  command = ["compute-sanitizer", "--tool", tool, *TOOLS[tool], *Bench::RUBY, __FILE__, *arguments]
  output = IO.popen([{ "SGC_DEVICE" => "gpu" }, *command, { err: %i[child out] }], &:read)
  File.write(File.join(ENV["LOGS"], "#{arguments.first}-#{tool}.log"), output) if ENV["LOGS"]
  summary = output[/(?:ERROR|RACECHECK) SUMMARY: (\d+)/, 1] or abort "#{tool} did not finish:\n#{output}"
  summary.to_i.positive?
end

ENV.update("SGC_DEVICE" => "cpu", "SGC_CPU_CHECKS" => "strict") if ARGV.empty?
$LOAD_PATH.unshift(File.expand_path("../lib", __dir__))
require_relative "../test/ptx/planted"
include SGC::CU

case ARGV
in ["repaired"] then on_gpu(Planted::NAMES, true)
in [name] then on_gpu([name], false)
in []
  abort "this benchmark needs a GPU and compute-sanitizer" unless system("compute-sanitizer", "-v", out: File::NULL)
  knows_shared = IO.popen(%w[compute-sanitizer --help], &:read).include?("--initcheck-address-space")
  TOOLS["initcheck"].clear unless knows_shared
  puts IO.popen(%w[compute-sanitizer --version], &:readlines).last, "initcheck sees shared memory: #{knows_shared}", ""
  jobs = Queue.new(["repaired", *Planted::NAMES - [HANGS]].product(TOOLS.keys)).close
  found = Array.new(16) do
    Thread.new { Enumerator.produce { jobs.pop }.lazy.take_while(&:itself).select { reports?(_1[1], _1[0]) }.to_a }
  end
  tools = found.flat_map(&:value).group_by(&:first).transform_values { _1.map(&:last).sort.join(", ") }
  tools[HANGS] = "not run"
  ours = found_on_cpu(false)
  Bench.heading("Kernel", "CPU device", "compute-sanitizer")
  Planted::NAMES.each { Bench.row(_1, ours.include?(_1) ? "found" : "missed", tools.fetch(_1, "missed")) }
  Bench.row("False alarms on the repairs", found_on_cpu(true).size, tools.fetch("repaired", 0))
end
