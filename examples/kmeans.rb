# frozen_string_literal: true

# Clusters points by k-means. A kernel finds each point's nearest centre, and array operations do the rest.
#
#   ruby -Ilib examples/kmeans.rb [POINTS]

require "rubycu"
include SGC::CU

nearest = CUModule.compile(<<~CUDA).function("nearest")
  __global__ void nearest(const float2* points, const float2* centres, int* labels, int n, int k) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float best = 3e38f;
    for (int c = 0; c < k; c++) {
      float dx = points[i].x - centres[c].x, dy = points[i].y - centres[c].y;
      if (dx * dx + dy * dy < best) best = dx * dx + dy * dy, labels[i] = c;
    }
  }
CUDA

n = Integer(ARGV.fetch(0, 30_000))
k = 3
sources = DeviceArray.from([[-5, 0], [0, 6], [5, -2]], dtype: :float32)
points = sources[DeviceArray.seq(n, dtype: :int32) % k, true] + DeviceArray.rand_norm(n, 2, dtype: :float32, seed: 1)

centres = points[0...k, true].dup
labels = DeviceArray.zeros(n, dtype: :int32)
100.times do
  previous = labels.dup
  nearest.call(points, centres, labels, n, k, threads: n)
  break if labels == previous

  counts = labels.bincount(minlength: k).clip(1, nil)
  2.times { |axis| centres[true, axis] = labels.bincount(points[true, axis], minlength: k) / counts }
end

centres.to_a.zip(labels.bincount(minlength: k).to_a) do |(x, y), count|
  puts format("%<count>d points around (%<x>.2f, %<y>.2f)", count:, x:, y:)
end
puts format("mean squared distance: %.3f", ((points - centres[labels, true])**2).sum / n)
