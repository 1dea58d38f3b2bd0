# frozen_string_literal: true

# Adds two vectors with the driver API of release 0.1: `create` on classes, `Buffer` and `launch_kernel`.
require "rubycu"
include SGC::CU

N = 1000
BYTES = N * Buffer.element_size(:float)

CUInit.init
context = CUContext.create(CUDevice.get(0))
vadd = CUModule.new.load(File.expand_path("../vadd.ptx", __dir__)).function("vadd")

a, b, c = Array.new(3) { Buffer.new(:float, N) }
N.times do |i|
  a[i] = i
  b[i] = 2 * i
end

device_a, device_b, device_c = Array.new(3) { CUDevice.malloc(BYTES) }
CUMemory.memcpy_htod(device_a, a, BYTES)
CUMemory.memcpy_htod(device_b, b, BYTES)
vadd.launch_kernel((N + 255) / 256, 1, 1, 256, 1, 1, 0, 0, [device_a, device_b, device_c, N])
CUMemory.memcpy_dtoh(c, device_c, BYTES)

puts c[N - 3], c[N - 2], c[N - 1]

[device_a, device_b, device_c].each(&:free)
context.destroy
