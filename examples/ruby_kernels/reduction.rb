# frozen_string_literal: true

# A sum. Each thread adds up its share, each block its threads, and an atomic the blocks.

require "rubycu"
include SGC::CU

# The size of a block must be a power of two.
REDUCTION = SGC.kernel do |x, total|
  sums = shared(x.dtype, block_dim.x)
  t = thread_idx.x
  sums[t] = grid_stride(x.size).sum { |i| x[i] }
  half = block_dim.x / 2
  while half >= 1
    sync_threads
    sums[t] += sums[t + half] if t < half
    half /= 2
  end
  atomic_add(total, 0, sums[0]) if t.zero?
end

if $PROGRAM_NAME == __FILE__
  total = DeviceArray.zeros(1, dtype: :int64)
  REDUCTION.call(DeviceArray.from([*1..100_000], dtype: :int64), total, grid: 8, block: 256)
  p total[0]
end
