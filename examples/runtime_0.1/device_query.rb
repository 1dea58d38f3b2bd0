# frozen_string_literal: true

# Lists the devices with the runtime API of release 0.1.
require "rubycuda"
include SGC::Cuda

puts "Driver version: #{driver_version}, runtime version: #{runtime_version}"
CudaDevice.count.times do |index|
  CudaDevice.current = index
  prop = CudaDevice.properties
  puts "Device #{index}: #{prop.name}"
  puts "  compute capability: #{prop.major}.#{prop.minor}"
  puts "  memory: #{prop.total_global_mem >> 20} MiB"
  puts "  multiprocessors: #{prop.multi_processor_count}"
  puts "  threads per block: #{prop.max_threads_per_block}"
  puts "  cache configuration: #{CudaDevice.cache_config}"
end
