# frozen_string_literal: true

# Adds two vectors with the runtime API of 2010. The argument, if any, is a library built by
#   nvcc -shared -Xcompiler -fPIC -o libvadd.so vadd.cu
require "rubycuda"
include SGC::Cuda

N = 1000
BYTES = N * Buffer.element_size(:float)

CudaFunction.load_lib_file(ARGV.first || File.expand_path("../vadd.ptx", __dir__))

a, b, c = Array.new(3) { Buffer.new(:float, N) }
N.times do |i|
  a[i] = i
  b[i] = 2 * i
end

device_a, device_b, device_c = Array.new(3) { CudaDeviceMemory.malloc(BYTES) }
CudaMemory.memcpy(device_a, a, BYTES, :cudaMemcpyHostToDevice)
CudaMemory.memcpy(device_b, b, BYTES, :cudaMemcpyHostToDevice)
CudaFunction.configure(Dim3.new((N + 255) / 256, 1, 1), Dim3.new(256, 1, 1))
CudaFunction.setup(device_a, device_b, device_c, N)
CudaFunction.new("vadd").launch
CudaThread.synchronize
CudaMemory.memcpy(c, device_c, BYTES, :cudaMemcpyDeviceToHost)

puts c[N - 3], c[N - 2], c[N - 1]

[device_a, device_b, device_c].each { |pointer| CudaDeviceMemory.free(pointer) }
CudaThread.exit
