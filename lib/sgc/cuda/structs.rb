# frozen_string_literal: true

require "sgc/cuda/enums"
require "sgc/record"

module SGC
  module Cuda
    # The extent of a grid or a block.
    class Dim3 < Record
      fields x: :uint, y: :uint, z: :uint

      # @param x [Integer]
      # @param y [Integer]
      # @param z [Integer]
      def initialize(x, y = 1, z = 1)
        super()
        self.x = x
        self.y = y
        self.z = z
      end

      # @return [Array(Integer, Integer, Integer)]
      def to_a = values

      private

      # An index from 0 to 2 also names a field.
      def name_of(field)
        return super unless field.is_a?(Integer)
        raise IndexError, "index #{field} is outside a Dim3 (0 to 2)" unless field.between?(0, 2)

        members[field]
      end
    end

    # What {CudaDevice.properties} gives. Sizes are in bytes, clock rates in kHz.
    class CudaDeviceProp < Record
      fields name: :name, total_global_mem: :size, shared_mem_per_block: :size, regs_per_block: :int, warp_size: :int,
             mem_pitch: :size, max_threads_per_block: :int, max_threads_dim: [:int, 3], max_grid_size: [:int, 3],
             clock_rate: :int, total_const_mem: :size, major: :int, minor: :int, texture_alignment: :size,
             texture_pitch_alignment: :size, device_overlap: :int, multi_processor_count: :int,
             kernel_exec_timeout_enabled: :int, integrated: :int, can_map_host_memory: :int, compute_mode: :int,
             max_texture1d: :int, max_texture1d_linear: :int, max_texture2d: [:int, 2],
             max_texture2d_linear: [:int, 3], max_texture2d_gather: [:int, 2], max_texture3d: [:int, 3],
             max_texture_cubemap: :int, max_texture1d_layered: [:int, 2], max_texture2d_layered: [:int, 3],
             max_texture_cubemap_layered: [:int, 2], max_surface1d: :int, max_surface2d: [:int, 2],
             max_surface3d: [:int, 3], max_surface1d_layered: [:int, 2], max_surface2d_layered: [:int, 3],
             max_surface_cubemap: :int, max_surface_cubemap_layered: [:int, 2], surface_alignment: :size,
             concurrent_kernels: :int, ecc_enabled: :int, pci_bus_id: :int, pci_device_id: :int, pci_domain_id: :int,
             tcc_driver: :int, async_engine_count: :int, unified_addressing: :int, memory_clock_rate: :int,
             global_memory_bus_width: :int, l2_cache_size: :int, max_threads_per_multi_processor: :int
      camel_case maxTexture1D: :max_texture1d, maxTexture2D: :max_texture2d, maxTexture3D: :max_texture3d,
                 maxTexture2DArray: :max_texture2d_layered, ECCEnabled: :ecc_enabled, pciBusID: :pci_bus_id,
                 memory_bus_width: :global_memory_bus_width
    end

    # What {CudaFunction#attributes} gives.
    class CudaFunctionAttributes < Record
      fields shared_size_bytes: :size, const_size_bytes: :size, local_size_bytes: :size, max_threads_per_block: :int,
             num_regs: :int, ptx_version: :int, binary_version: :int
      camel_case
    end

    # The 2010 name of {CudaFunctionAttributes}.
    CudaFuncAttributes = CudaFunctionAttributes

    # The bits of each channel of a texture, and their kind.
    class CudaChannelFormatDesc < Record
      fields x: :int, y: :int, z: :int, w: :int, f: CudaChannelFormatKind
    end

    # Memory in padded rows.
    class CudaPitchedPtr < Record
      fields ptr: :pointer, pitch: :size, xsize: :size, ysize: :size
    end

    # A position in a box.
    class CudaPos < Record
      fields x: :size, y: :size, z: :size
    end

    # The size of a box.
    class CudaExtent < Record
      fields width: :size, height: :size, depth: :size
    end

    # A copy of a box.
    class CudaMemcpy3DParms < Record
      fields src_array: :pointer, src_pos: CudaPos, src_ptr: CudaPitchedPtr,
             dst_array: :pointer, dst_pos: CudaPos, dst_ptr: CudaPitchedPtr, extent: CudaExtent, kind: CudaMemcpyKind
      camel_case
    end

    # How a texture is read.
    class TextureReference < Record
      fields normalized: :int, filter_mode: CudaTextureFilterMode, address_mode: [CudaTextureAddressMode, 3],
             channel_desc: CudaChannelFormatDesc, srgb: :int
      camel_case
    end

    # The format of a surface.
    class SurfaceReference < Record
      fields channel_desc: CudaChannelFormatDesc
      camel_case
    end
  end
end
