# frozen_string_literal: true

# Adds two vectors with the runtime API of release 0.1, on a stream. The argument, if any, is a library built by
#   nvcc -shared -Xcompiler -fPIC -o libvadd.so vadd.cu
require "rubycuda"
include SGC::Cuda
include CudaMemory

N = 1000
BYTES = N * Buffer.element_size(:float)

CudaFunction.load_lib_file(ARGV.first || File.expand_path("../vadd.ptx", __dir__))

a, b, c = Array.new(3) { Buffer.new(:float, N) }
N.times do |i|
  a[i] = i
  b[i] = 2 * i
end

device_a, device_b, device_c = Array.new(3) { CudaDeviceMemory.malloc(BYTES) }
memcpy_htod(device_a, a, BYTES)
memcpy_htod(device_b, b, BYTES)
stream = CudaStream.create
CudaFunction.configure(Dim3.new((N + 255) / 256), Dim3.new(256), 0, stream).setup(device_a, device_b, device_c, N)
CudaFunction.new("vadd").launch
stream.synchronize
memcpy_dtoh(c, device_c, BYTES)

puts c[N - 3], c[N - 2], c[N - 1]

[device_a, device_b, device_c].each(&:free)
stream.destroy
CudaDevice.reset
