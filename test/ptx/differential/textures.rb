# frozen_string_literal: true

require_relative "program"

module Differential
  # Textures of each dtype, number of axes, filter and address mode, and surfaces at and beyond their edges.
  module Textures
    CUModule = SGC::CU::CUModule
    CUSurface = SGC::CU::CUSurface
    CUTexture = SGC::CU::CUTexture
    DeviceArray = SGC::CU::DeviceArray

    POINTS = 96
    SHAPES = [[7], [5, 7], [3, 5, 7]].freeze
    # One unit of the last place: of a float32 or a float16 up to 2, or of 16 bits of a fraction.
    BOUNDS = Hash.new(2.0**-14.9).merge(float32: 2.0**-23, float16: 2.0**-10).freeze
    SOURCE = <<~CUDA
      #define KERNEL template <class T> __global__ void
      #define AT const float* p = points + 3 * threadIdx.x
      KERNEL sample1(cudaTextureObject_t t, const float* points, T* out) { AT; out[threadIdx.x] = tex1D<T>(t, p[0]); }
      KERNEL sample2(cudaTextureObject_t t, const float* points, T* out) { AT; out[threadIdx.x] = tex2D<T>(t, p[0], p[1]); }
      KERNEL sample3(cudaTextureObject_t t, const float* points, T* out) {
        AT;
        out[threadIdx.x] = tex3D<T>(t, p[0], p[1], p[2]);
      }
      KERNEL fetch(cudaTextureObject_t t, const float* points, T* out) { AT; out[threadIdx.x] = tex1Dfetch<T>(t, p[0]); }
      KERNEL level(cudaTextureObject_t t, const float* points, T* out) {
        AT;
        out[threadIdx.x] = tex2DLod<T>(t, p[0], p[1], p[2]);
      }
      KERNEL gather(cudaTextureObject_t t, const float* points, T* out) {
        AT;
        out[threadIdx.x] = tex2Dgather<T>(t, p[0], p[1], 1);
      }
      template <class T, int MODE> __global__ void read(cudaSurfaceObject_t s, const float* points, T* out) {
        AT;
        out[threadIdx.x] = surf3Dread<T>(s, (int)p[0] * (int)sizeof(T), p[1], p[2], (cudaSurfaceBoundaryMode)MODE);
      }
      template <int MODE> __global__ void write(cudaSurfaceObject_t s, const float* points) {
        for (const float* p = points; p < points + 60; p += 3) {
          surf2Dwrite(p[2], s, (int)p[0] * 4, p[1], (cudaSurfaceBoundaryMode)MODE);
        }
      }
    CUDA

    class << self
      def all = modes + dtypes + others + surfaces

      private

      def modes
        addresses = [[:clamp, false], [:border, false], *%i[clamp border wrap mirror].product([true]),
                     [%i[wrap border mirror], true]]
        SHAPES.product(%i[point linear], addresses).map do |shape, filter, (address, normalized)|
          sampled("sample#{shape.size}<float>", :float32, shape, filter:, address:, normalized:)
        end
      end

      def dtypes
        narrow = %i[int8 uint8 int16 uint16]
        floats = [:float16, *narrow].product(%i[point linear], SHAPES).map do |dtype, filter, shape|
          sampled("sample#{shape.size}<float>", dtype, shape, filter:, fractions: dtype != :float16)
        end
        floats + [*narrow, :int32, :uint32].map do |dtype|
          sampled("sample2<#{dtype.start_with?("u") ? "unsigned" : "int"}>", dtype, [5, 7], address: :border)
        end
      end

      def others
        [sampled("sample2<float4>", :float32, [5, 7, 4], channels: 4, filter: :linear, address: :border),
         sampled("sample2<float4>", :uint8, [5, 7, 4], channels: 4, fractions: true),
         sampled("sample3<float2>", :float16, [3, 5, 7, 2], channels: 2),
         sampled("sample2<float4>", :float32, [5, 7]),
         sampled("fetch<float>", :float32, [7]), sampled("fetch<int>", :int16, [7]),
         sampled("fetch<float2>", :uint8, [7, 2], channels: 2, fractions: true),
         sampled("level<float>", :float32, [5, 7], filter: :linear),
         sampled("gather<float4>", :float32, [5, 7, 2], channels: 2)]
      end

      def surfaces
        [0, 1].flat_map do |mode|
          read = -> { sample("read<float2, #{mode}>", CUSurface.new(texels(:float32, [3, 5, 7, 2]), channels: 2), 10) }
          write = lambda do
            surface = CUSurface.new(texels(:float32, [5, 7]))
            kernels.function("write<#{mode}>").call(surface, points(10), block: 1)
            surface.to_device_array
          end
          [Program.new("suld in mode #{mode}", nil, read), Program.new("sust in mode #{mode}", nil, write)]
        end
      end

      def sampled(kernel, dtype, shape, **options)
        run = -> { sample(kernel, CUTexture.new(texels(dtype, shape), **options), options[:normalized] ? 2.5 : 10) }
        code = "#{kernel} of #{dtype} #{shape.join("x")} #{options.flatten.flatten.join(" ")}"
        Program.new(code, (BOUNDS[dtype] if options[:filter] == :linear), run)
      end

      def sample(kernel, texture, reach)
        dtype = { "int" => :int32, "unsigned" => :uint32 }.fetch(kernel[/<(\w+)/, 1], :float32)
        DeviceArray.zeros(POINTS * (kernel[/float(\d)/, 1] || 1).to_i, dtype:).tap do |out|
          kernels.function(kernel).call(texture, points(reach), out, block: POINTS)
        end
      end

      # Some lie on the borders and the centres of texels, and some outside.
      def points(reach)
        rng = Random.new(5)
        values = Array.new(3 * POINTS) { |index| index < 60 ? rng.rand(-4..16) / 20.0 : rng.rand(-0.3..0.8) }
        DeviceArray.from(values.map { _1 * reach }, dtype: :float32)
      end

      def texels(dtype, shape) = Samples.of(dtype, *shape, seed: 3)
      def kernels = @kernels ||= CUModule.compile(SOURCE)
    end
  end
end
