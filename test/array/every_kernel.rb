# frozen_string_literal: true

# Runs each array kernel on awkward sizes, for a checker to watch:
#
#   compute-sanitizer --tool memcheck --report-api-errors no ruby -Ilib test/array/every_kernel.rb
#   compute-sanitizer --tool racecheck ruby -Ilib test/array/every_kernel.rb
#
# That checks the interpreter. SGC_ARRAY_KERNELS=compiled checks the compiled programs.

require "sgc/cu"

arrays = SGC::CU::DeviceArray
a = arrays.rand_norm(20_004, dtype: :float32)
bins = arrays.rand(20_004, high: 9000, dtype: :int32)
tall = a.reshape_view(nil, 4)
wide = a[0...19_800].reshape_view(66, 300)
tall[1.., true] = tall.reverse[1.., true] * 2
a[bins[0..98]] = a[bins[1..99]]
[
  a.sum, a[1..].argmax, tall.sum(0), tall.argmin(1), tall.transpose.max(1), a.cumsum, tall.cumsum(0), tall.cumsum(1),
  a.sort, a.argsort, a.cast(:float64).sort, tall.sort(1), a[0..1500].sort, bins.bincount, (bins % 7).bincount(a),
  bins[0...4690].reshape(70, 67).then { |m| m.dot(m.transpose) }, arrays.rand_norm(1001), a + 1,
  wide.transpose.contiguous, wide[bins[0..8] % 66, true], wide - wide.mean(axis: 0),
  (wide - wide.max(axis: 1, keepdims: true)) * wide[0, true],
  *a.top_k(37), *wide.top_k(5, largest: false), *a.cast(:float64).top_k(1000), a.sort(descending: true),
  a.sort.searchsorted(wide), a.new_zeros.scatter_add(bins, a), arrays.zeros(7).scatter_add(bins % 7, a),
  wide.dup.scatter_max(bins[0..65] % 66, wide), bins.dup.scatter_mul(bins, 3), a.cast(:bfloat16) * 3,
  arrays.complex(a, a.reverse).exp, arrays.rand(1001, fresh: true), wide.rfft, SGC::Linalg.inv(wide[0..8, 0..8]),
  SGC::Linalg.det(wide.reshape(nil, 5, 5))
].grep(arrays).each(&:to_binary)
puts "ran every array kernel"
