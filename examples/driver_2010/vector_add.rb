# frozen_string_literal: true

# Adds two vectors with the driver API of 2010: empty handles that are then filled, and typed buffers.
require "rubycu"
include SGC::CU

N = 1000
BYTES = N * Float32Buffer::ELEMENT_SIZE

context = CUContext.new.create(CUContextFlags::SCHED_AUTO, CUDevice.get(0))
vadd = CUModule.new.load(File.expand_path("../vadd.ptx", __dir__)).get_function("vadd")

a, b, c = Array.new(3) { Float32Buffer.new(N) }
N.times do |i|
  a[i] = i
  b[i] = 2 * i
end

device_a, device_b, device_c = Array.new(3) { CUDevicePtr.new.mem_alloc(BYTES) }
memcpy_htod(device_a, a, BYTES)
memcpy_htod(device_b, b, BYTES)
vadd.set_param(device_a, device_b, device_c, N)
vadd.set_block_shape(256)
vadd.launch_grid((N + 255) / 256)
memcpy_dtoh(c, device_c, BYTES)

puts c[N - 3], c[N - 2], c[N - 1]

[device_a, device_b, device_c].each(&:mem_free)
context.destroy
