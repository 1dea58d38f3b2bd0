# frozen_string_literal: true

require "sgc/cu/enums"
require "sgc/record"

module SGC
  module CU
    # The driver's device properties. {CUDevice#properties} gives the same figures as a Hash.
    class CUDevProp < Record
      fields maxThreadsPerBlock: :int, maxThreadsDim: [:int, 3], maxGridSize: [:int, 3], sharedMemPerBlock: :int,
             totalConstantMemory: :int, SIMDWidth: :int, memPitch: :int, regsPerBlock: :int, clockRate: :int,
             textureAlign: :int
    end

    # The shape of a CUDA array of up to two dimensions.
    class CudaArrayDescriptor < Record
      fields Width: :size, Height: :size, Format: CUArrayFormat, NumChannels: :uint
    end

    # The shape of a CUDA array of up to three dimensions.
    class CudaArray3DDescriptor < Record
      fields Width: :size, Height: :size, Depth: :size, Format: CUArrayFormat, NumChannels: :uint, Flags: :uint
    end

    # A copy of a rectangle.
    class CudaMemcpy2D < Record
      fields srcXInBytes: :size, srcY: :size, srcMemoryType: CUMemoryType, srcHost: :pointer, srcDevice: :size,
             srcArray: :pointer, srcPitch: :size,
             dstXInBytes: :size, dstY: :size, dstMemoryType: CUMemoryType, dstHost: :pointer, dstDevice: :size,
             dstArray: :pointer, dstPitch: :size,
             WidthInBytes: :size, Height: :size
    end

    # A copy of a box.
    class CudaMemcpy3D < Record
      fields srcXInBytes: :size, srcY: :size, srcZ: :size, srcLOD: :size, srcMemoryType: CUMemoryType,
             srcHost: :pointer, srcDevice: :size, srcArray: :pointer, srcPitch: :size, srcHeight: :size,
             dstXInBytes: :size, dstY: :size, dstZ: :size, dstLOD: :size, dstMemoryType: CUMemoryType,
             dstHost: :pointer, dstDevice: :size, dstArray: :pointer, dstPitch: :size, dstHeight: :size,
             WidthInBytes: :size, Height: :size, Depth: :size
    end

    # A copy of a box between contexts.
    class CudaMemcpy3DPeer < Record
      fields srcXInBytes: :size, srcY: :size, srcZ: :size, srcLOD: :size, srcMemoryType: CUMemoryType,
             srcHost: :pointer, srcDevice: :size, srcArray: :pointer, srcContext: :pointer, srcPitch: :size,
             srcHeight: :size,
             dstXInBytes: :size, dstY: :size, dstZ: :size, dstLOD: :size, dstMemoryType: CUMemoryType,
             dstHost: :pointer, dstDevice: :size, dstArray: :pointer, dstContext: :pointer, dstPitch: :size,
             dstHeight: :size,
             WidthInBytes: :size, Height: :size, Depth: :size
    end
  end
end
