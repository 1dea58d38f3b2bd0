# frozen_string_literal: true

require_relative "helper"

# Tensor cores and the other arithmetic of newer cards, through CUDA's own headers.
class TensorTest < Minitest::Test
  include CudaHelper

  WIDE = [[16, 16, 16], [32, 8, 16], [8, 32, 16]].freeze
  KINDS = { "half, half, float" => [:float16, :float32, WIDE], "half, half, half" => [:float16, :float16, WIDE],
            "__nv_bfloat16, __nv_bfloat16, float" => [:bfloat16, :float32, WIDE],
            "float, nvcuda::wmma::precision::tf32, float" => [:float32, :float32, [[16, 16, 8]]],
            "signed char, signed char, int" => [:int8, :int32, WIDE],
            "double, double, double" => [:float64, :float64, [[8, 8, 4]]] }.freeze
  INSTANCES = KINDS.flat_map { |types, (*, shapes)| shapes.map { "product<#{types}, #{_1.join(", ")}>" } }.freeze

  def setup = needs_capability(8)

  def test_wmma_products_of_each_type_and_shape
    a, b = [32, 64].map { |rows| Array.new(rows) { Array.new(48) { rng.rand(-4..4) } } }
    expected = a.map { |row| b.map { |column| 2 * row.zip(column).sum { _1.reduce(:*) } } }
    KINDS.each do |types, (factor, sum, shapes)|
      shapes.each do |m, n, k|
        c = zeros(32, 64, dtype: sum)
        tensors("product<#{types}, #{m}, #{n}, #{k}>")
          .call(*[a, b].map { DeviceArray.from(_1, dtype: factor) }, c, 64, 48, 0, grid: [64 / n, 32 / m], block: 32)
        assert_equal expected, c.to_a, "#{types} #{[m, n, k]}"
      end
    end
  end

  def test_8_bit_floats_round_alike_in_hardware_and_in_the_headers
    values = [1.0625, 1.125, 1.1875, 1.375, 500, 1e6, -0.001, 1e-5]
    [[], *([["-arch=compute_90"]] unless gpu?)].each do |options|
      x = DeviceArray.from(values, dtype: :float32)
      kernel("tensors.cu", "through_fp8", options:).call(x, block: 8)
      assert_equal [1, 1, 1.25, 1.5, 448, 57_344, -(2.0**-9), 2.0**-16], x.to_a
    end
  end

  def test_vector_atomics
    needs_capability(9)
    add = CUModule.compile("__global__ void add(float4* sum, float4* x) { atomicAdd(sum, x[threadIdx.x]); }")
    x = floats(77, 4)
    assert_equal x.to_a.transpose.map(&:sum), zeros(4).tap { add.function("add").call(_1, x, block: 77) }.to_a
  end

  def test_the_cpu_device_finds_misuse
    launch = lambda do |rows: 16, shift: 0, block: 32|
      factors = [rows, 16].map { zeros(_1, 16, dtype: :float16) }
      tensors(INSTANCES.first).call(*factors, zeros(16, 16), 16, 16, shift, block:)
    end
    assert_reported("all 32 lanes", "tensors.cu:") { launch[block: 16] }
    assert_reported("out-of-bounds read") { launch[rows: 15] }
    assert_reported("address of a matrix", "multiple of 16") { launch[rows: 17, shift: 2] }
  end

  private

  def tensors(name) = kernel("tensors.cu", name, instantiate: INSTANCES)
end
