# frozen_string_literal: true

# Lists the devices with the runtime API of 2010, whose fields are spelled as in C.
require "rubycuda"
include SGC::Cuda

puts "Driver version: #{driver_version}, runtime version: #{runtime_version}"
CudaDevice.count.times do |index|
  prop = CudaDevice.properties(index)
  puts "Device #{index}: #{prop.name}"
  puts "  compute capability: #{prop.major}.#{prop.minor}"
  puts "  memory: #{prop.totalGlobalMem >> 20} MiB"
  puts "  multiprocessors: #{prop.multiProcessorCount}"
  puts "  threads per block: #{prop.maxThreadsPerBlock}"
end
