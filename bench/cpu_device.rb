# frozen_string_literal: true

# How many thread-instructions a second the CPU device runs, on one core, and what race checking costs.
#
# The switch is read once in a process, so each setting is measured in a child.
require_relative "helper"

SIZE = 384
TARGET = 0.5

# Ends the kernel by noting the CPU device's count of thread-instructions.
COUNTING = <<~CUDA
  unsigned long long count;
  asm volatile("mov.u64 %0, %%pm0_64;" : "=l"(count));
  if (x == 15 && y == 15) atomicMax(instructions, count);
  }
CUDA

if ARGV == ["measure"]
  require "rubycu"
  include SGC::CU

  source = File.read(File.expand_path("../test/fixtures/ptx/matmul.cu", __dir__))
  source = source.sub("int n)", "int n, unsigned long long* instructions)").sub(/\}\s*\z/) { COUNTING }
  matmul = CUModule.compile(source).function("matmul")
  random = Random.new(1)
  a, b = Array.new(2) { Array.new(SIZE * SIZE) { random.rand(-1.0..1.0) } }
  arrays = [a, b, a].map { |values| DeviceArray.from(values, dtype: :float32) }
  instructions = DeviceArray.zeros(1, dtype: :uint64)
  seconds = Array.new(3) do
    Bench.seconds(Process::CLOCK_PROCESS_CPUTIME_ID) do
      matmul.call(*arrays, SIZE, instructions, grid: [SIZE / 16] * 2, block: [16, 16])
      instructions.to_a
    end
  end
  corner = SIZE.times.sum { |k| a[k - SIZE] * b[(k * SIZE) + SIZE - 1] }
  abort "The product is wrong." unless (arrays.last.to_a.last - corner).abs < 1e-3
  print instructions.to_a.first / Bench.median(seconds) / 1e9
else
  plain, checked = %w[0 1].map do |races|
    environment = { "SGC_DEVICE" => "cpu", "SGC_CPU_RACE_CHECK" => races }
    Float(IO.popen([environment, *Bench::RUBY, __FILE__, "measure"], &:read))
  end
  Bench.heading("Checks", "Billion thread-instructions a second", "At least")
  Bench.row("Memory", plain.round(2), TARGET)
  Bench.row("Memory and races", checked.round(2), "none")
end
