# frozen_string_literal: true

# The CPU device's counts for the kernels of test/fixtures/ptx/tuning.cu, beside ncu's on a GPU.
abort "this benchmark needs a GPU and ncu" unless system("ncu", "--version", out: File::NULL)

require "csv"
require "json"
require_relative "helper"

SOURCE = File.expand_path("../test/fixtures/ptx/tuning.cu", __dir__)
NAMES = File.read(SOURCE).scan(/^KERNEL\((\w+)\)/).flatten.freeze
# Each of ours, with the metrics that are added and subtracted to give the same.
METRICS = {
  sectors: %w[ld st].to_h { ["l1tex__t_sectors_pipe_lsu_mem_global_op_#{_1}.sum", 1] },
  bank_conflicts: { "memory_l1_wavefronts_shared" => 1, "memory_l1_wavefronts_shared_ideal" => -1 },
  divergent_branches: { "smsp__sass_branch_targets_threads_divergent.sum" => 1 },
  instructions: { "smsp__inst_executed.sum" => 1 }
}.freeze

if ARGV == ["launch"]
  require "rubycu"
  compiled = SGC::CU::CUModule.compile_file(SOURCE)
  arrays = Array.new(2) { SGC::CU::DeviceArray.from([0] * 4096, dtype: :float32) }
  profile = SGC.profile { NAMES.each { compiled.function(_1).call(*arrays, grid: 4, block: [32, 32]) } }
  puts JSON.generate(profile.launches.map { |launch| METRICS.keys.map { launch.lines.sum(&_1) } }) unless SGC.gpu?
else
  program = [*Bench::RUBY, __FILE__, "launch"]
  ours = JSON.parse(IO.popen([{ "SGC_DEVICE" => "cpu" }, *program], &:read))
  ncu = %w[ncu --clock-control none --csv --page raw --metrics] << METRICS.values.flat_map(&:keys).join(",")
  report = IO.popen([{ "SGC_DEVICE" => "gpu" }, *ncu, *program], &:readlines)
  rows = CSV.parse(report.grep(/\A"/).join, headers: true).to_h { [_1["Kernel Name"], _1] }
  abort "ncu gave no counts:\n#{report.join}" if rows.empty?
  Bench.heading("Ours / ncu", *METRICS.keys.map { _1.to_s.tr("_", " ").capitalize })
  NAMES.zip(ours) do |name, counts|
    row = rows.fetch(name)
    theirs = METRICS.values.map { _1.sum { |metric, sign| sign * Integer(row.fetch(metric).delete(",")) } }
    Bench.row(name, *counts.zip(theirs).map { _1.join(" / ") })
  end
end
