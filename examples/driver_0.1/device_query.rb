# frozen_string_literal: true

# Lists the devices with the driver API of release 0.1: plain getters, and enums as Symbols.
require "rubycu"
include SGC::CU

CUInit.init
puts "Driver version: #{driver_version}"
CUDevice.count.times do |index|
  device = CUDevice.get(index)
  puts "Device #{index}: #{device.name}"
  puts "  compute capability: #{device.compute_capability.values_at(:major, :minor).join(".")}"
  puts "  memory: #{device.total_mem >> 20} MiB"
  puts "  multiprocessors: #{device.attribute(:MULTIPROCESSOR_COUNT)}"
  puts "  threads per block: #{device.properties[:max_threads_per_block]}"
  puts "  compute mode: #{CUComputeMode[device.attribute(:COMPUTE_MODE)]}"
end
