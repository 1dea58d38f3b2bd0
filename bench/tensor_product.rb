# frozen_string_literal: true

# The tensor-core product of examples/cuda against cuBLAS, which `dot` calls. Both sum float16 products in float32.
# They take turns on the same matrices, and their results must agree.

require_relative "helper"
abort "this benchmark needs a GPU and cuBLAS" unless require("rubycu") && SGC.gpu?
abort "this benchmark needs cuBLAS" unless SGC.const_get(:Native).then { _1.library("cublas", _1.survey) }
require_relative "../examples/cuda/tensor_product"

puts CUDevice.get(0).name, ""
Bench.heading("Size", "Ours, TFLOP/s", "cuBLAS, TFLOP/s", "Ours / cuBLAS", "Ours, first", "cuBLAS, first")
[4096, 2048, 8192].each do |size|
  a, b = Array.new(2) { DeviceArray.rand_norm(size, size, dtype: :float32).cast(:float16).evaluate }
  sides = [-> { tensor_product(a, b) }, -> { a.dot(b) }]
  CUContext.synchronize
  firsts = sides.map { |side| Bench.seconds { side.call.then { CUContext.synchronize } } }
  ours, theirs = sides.map { _1.call.cast(:float32) }
  abort "the products differ" if (ours - theirs).abs.max > 2e-3 * theirs.abs.max
  rounds = Array.new(7) { sides.map { |side| Bench.seconds_each(20, 1) { side.call.free } } }
  rates = rounds.transpose.map { 2e-12 * (size**3) / Bench.median(_1) }
  Bench.row(size, *rates.map(&:round), format("%.2f", rates.reduce(:/)), *firsts.map { Bench.duration(_1) })
end
