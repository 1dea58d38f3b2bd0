# frozen_string_literal: true

# Heat spreads from the hot top edge of a plate. The stencil runs twice: as a kernel, and as arithmetic on slices.
#
#   ruby -Ilib examples/heat.rb [SIDE [STEPS]]

require "rubycu"
include SGC::CU

diffuse = CUModule.compile(<<~CUDA).function("diffuse")
  __global__ void diffuse(const float* now, float* next, int side, float rate) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * side + x;
    if (x < 1 || y < 1 || x >= side - 1 || y >= side - 1) return;
    next[i] = now[i] + rate * (now[i - side] + now[i + side] + now[i - 1] + now[i + 1] - 4 * now[i]);
  }
CUDA

side = Integer(ARGV.fetch(0, 64))
steps = Integer(ARGV.fetch(1, 400))
rate = 0.2

plate = DeviceArray.zeros(side, side, dtype: :float32)
plate[0, true] = 100
sliced = plate.dup
spare = plate.dup

blocks = (side + 15) / 16
steps.times do
  diffuse.call(plate, spare, side, rate, grid: [blocks, blocks], block: [16, 16])
  plate, spare = spare, plate
end

inside = sliced[1..-2, 1..-2]
steps.times do
  around = sliced[0..-3, 1..-2] + sliced[2..-1, 1..-2] + sliced[1..-2, 0..-3] + sliced[1..-2, 2..-1]
  inside.store(inside + (rate * (around - (4 * inside))))
end

shades = " .:-=+*#%@"
stride = [side / 32, 1].max
levels = (plate[(0..) % (2 * stride), (0..) % stride] / 10).clip(0, 9).cast(:uint8)
levels.to_a.each { |row| puts row.map { |level| shades[level] }.join }
puts format("mean temperature: %.4f", plate.mean)
puts format("the two stencils differ by %.1e at most", (plate - sliced).abs.max)
