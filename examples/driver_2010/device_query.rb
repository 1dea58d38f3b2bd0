# frozen_string_literal: true

# Lists the devices with the driver API of 2010: `get_` methods, and enums as constants.
require "rubycu"
include SGC::CU

puts "Driver version: #{driver_get_version}"
CUDevice.get_count.times do |index|
  device = CUDevice.get(index)
  capability = device.compute_capability
  puts "Device #{index}: #{device.get_name}"
  puts "  compute capability: #{capability[:major]}.#{capability[:minor]}"
  puts "  memory: #{device.total_mem >> 20} MiB"
  puts "  multiprocessors: #{device.get_attribute(CUDeviceAttribute::MULTIPROCESSOR_COUNT)}"
  puts "  threads per block: #{device.get_properties[:max_threads_per_block]}"
end
