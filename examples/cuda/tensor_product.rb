# frozen_string_literal: true

# A float16 matrix product on tensor cores, with pipelined copies. A GPU needs compute capability 8.0.
require "rubycu"
include SGC::CU

TILE_M = 128
# Wider tiles are quicker, on cards that have room for them. Attribute 97 is the most shared memory for a block.
TILE_N = CUDevice.get(0).attribute(97) >= 144 * 1024 ? 256 : 128
STAGES = 3
TENSOR_PRODUCT = CUModule.compile_file(File.join(__dir__, "tensor_product.cu"), defines: { TILE_M:, TILE_N:, STAGES: })
                         .function("product")

def tensor_product(a, b)
  (m, k), (depth, n) = a.shape, b.shape # rubocop:disable Style/ParallelAssignment
  raise ArgumentError, "b needs #{k} rows; that and its columns are multiples of 8" if depth != k || (k | n) % 8 != 0

  c = DeviceArray.empty(m, n, dtype: :float16)
  grid = [n.fdiv(TILE_N).ceil, m.fdiv(TILE_M).ceil]
  TENSOR_PRODUCT.call(a, b, c, m, n, k, grid:, block: TILE_M * TILE_N / 128, shared: STAGES * (TILE_M + TILE_N) * 128)
  c
end

if $PROGRAM_NAME == __FILE__
  a = (((DeviceArray.seq(150 * 200, dtype: :int32) * 7) % 11) - 5).reshape(150, 200).cast(:float16)
  b = (((DeviceArray.seq(200 * 136, dtype: :int32) * 5) % 7) - 3).reshape(200, 136).cast(:float16)
  c = tensor_product(a, b)
  puts "c[149, 135] = #{c[149, 135]}, and the whole is #{c.eq(a.dot(b)).all? ? "equal" : "not equal"} to a.dot(b)"
end
