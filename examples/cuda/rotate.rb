# frozen_string_literal: true

# Rotates an image about its centre. The texture blends between pixels, and gives black outside them.
require "rubycu"
include SGC::CU

ROTATE = CUModule.compile(<<~CUDA).function("rotate")
  __global__ void rotate(cudaTextureObject_t image, float* out, int width, int height, float cosine, float sine) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float u = x + 0.5f - width / 2.0f, v = y + 0.5f - height / 2.0f;
    out[y * width + x] = tex2D<float>(image, fmaf(u, cosine, fmaf(-v, sine, width / 2.0f)),
                                      fmaf(u, sine, fmaf(v, cosine, height / 2.0f)));
  }
CUDA

# Anticlockwise, where row 0 is at the top.
def rotate(image, degrees)
  height, width = image.shape
  angle = degrees * Math::PI / 180
  texture = CUTexture.new(image, filter: :linear, address: :border)
  out = DeviceArray.empty(height, width, dtype: :float32)
  ROTATE.call(texture, out, width, height, Math.cos(angle), Math.sin(angle), threads: [width, height])
  out
end

if $PROGRAM_NAME == __FILE__
  bar = DeviceArray.zeros(15, 31, dtype: :float32)
  bar[6..8, 3..27] = 1
  rotate(bar, 25).to_a.each { |row| puts row.map { " .:*#"[(_1 * 4).round] }.join.rstrip }
end
