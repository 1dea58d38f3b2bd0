# frozen_string_literal: true

# A matrix product. Each block makes a tile of the result, from tiles of the factors in shared memory.

require "rubycu"
include SGC::CU

TILE = 16

PRODUCT = SGC.kernel do |a, b, c|
  a_tile = shared(a.dtype, TILE, TILE)
  b_tile = shared(b.dtype, TILE, TILE)
  x, y = thread_idx
  column, row = thread_position
  rows, inner = a.shape
  columns = b.shape[1]
  sum = 0.0
  (0...inner).step(TILE) do |start|
    a_tile[y, x] = row < rows && start + x < inner ? a[row, start + x] : 0.0
    b_tile[y, x] = start + y < inner && column < columns ? b[start + y, column] : 0.0
    sync_threads
    TILE.times { |k| sum += a_tile[y, k] * b_tile[k, x] }
    sync_threads
  end
  c[row, column] = sum if row < rows && column < columns
end

if $PROGRAM_NAME == __FILE__
  a = DeviceArray.rand(70, 45, dtype: :float32)
  b = DeviceArray.rand(45, 33, dtype: :float32)
  c = DeviceArray.empty(70, 33, dtype: :float32)
  PRODUCT.call(a, b, c, threads: [33, 70], block: [TILE, TILE])
  puts "It agrees with dot: #{(c - a.dot(b)).abs.max < 1e-4}"
end
