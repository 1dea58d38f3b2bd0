# frozen_string_literal: true

# Launches a kernel of a whole program, whose `main` never runs. It needs `sgc-cuda install nvcc`.
require "rubycu"
include SGC::CU

SORT_RUNS = CUModule.compile_file(File.join(__dir__, "whole_file.cu"), compiler: :nvcc).function("sort_runs<int>")

if $PROGRAM_NAME == __FILE__
  keys = DeviceArray.from(Array.new(512) { 75.pow(_1 + 1, 65_537) }, dtype: :int32)
  SORT_RUNS.call(keys, grid: 2, block: 64)
  puts "#{keys[0]} to #{keys[255]}"
end
