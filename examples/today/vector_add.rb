# frozen_string_literal: true

# Adds two vectors. The arguments are checked against the kernel, and the GC frees the memory.
require "rubycu"
include SGC::CU

N = 1000
vadd = CUModule.compile_file(File.expand_path("../vadd.cu", __dir__)).function("vadd")

a = DeviceArray.from(Array.new(N) { |i| i }, dtype: :float32)
b = DeviceArray.from(Array.new(N) { |i| 2 * i }, dtype: :float32)
c = DeviceArray.empty(N, dtype: :float32)
vadd.call(a, b, c, N, threads: N)

puts c.to_a.last(3)
