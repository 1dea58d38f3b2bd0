# frozen_string_literal: true

# Lists the devices. No set-up call is needed.
require "rubycu"
include SGC::CU

CUDevice.count.times do |index|
  device = CUDevice.get(index)
  puts "Device #{index}: #{device.name}"
  puts "  compute capability: #{device.compute_capability.values.join(".")}"
  puts "  memory: #{device.total_mem >> 20} MiB"
  puts "  multiprocessors: #{device.attribute(:MULTIPROCESSOR_COUNT)}"
  puts "  threads per block: #{device.attribute(:MAX_THREADS_PER_BLOCK)}"
end
puts "Kernels run on #{SGC.gpu? ? "a GPU" : "the CPU device"}."
