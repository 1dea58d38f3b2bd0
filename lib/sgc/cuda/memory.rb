# frozen_string_literal: true

require "sgc/cuda/runtime"

module SGC # rubocop:disable Style/Documentation
  module Cuda
    # Device memory. It lives until it is freed, or until the device is reset.
    class CudaDeviceMemory
      # What only the pointer from `malloc` has, and not its offsets.
      # @api private
      module Owner
        def free = CudaDeviceMemory.free(self)
      end
      private_constant :Owner

      class << self
        # @param nbytes [Integer] 0 gives a null pointer
        # @return [Memory::MemoryPointer] which also answers `free`
        def malloc(nbytes)
          memory = Runtime.call("allocating") { CU::CUDevice.malloc(nbytes) } unless nbytes.eql?(0)
          Memory::MemoryPointer.new(memory).extend(Owner)
        end

        # Waits for queued work, frees the memory, and makes the pointer null. Freeing a null pointer does nothing.
        #
        # @param pointer [Memory::MemoryPointer]
        # @return [nil]
        def free(pointer)
          raise TypeError, "expected a pointer, got #{pointer.class}" unless pointer.respond_to?(:ptr)

          Runtime.call("freeing") { (pointer.is_a?(CU::CUDevicePtr) ? pointer : CU::CUDevicePtr.new(pointer)).free }
          pointer.ptr = nil if pointer.instance_of?(Memory::MemoryPointer)
          nil
        end
      end
    end

    # Copies, which wait. Each side is a buffer, a pointer, or anything with `#ptr`.
    module CudaMemory
      # The target's side of each kind of copy, and the source's.
      SIDES = { HOST_TO_HOST: %i[host host], HOST_TO_DEVICE: %i[device host], DEVICE_TO_HOST: %i[host device],
                DEVICE_TO_DEVICE: %i[device device], DEFAULT: %i[any any] }.freeze
      private_constant :SIDES

      module_function

      # @param nbytes [Integer]
      # @param kind [Symbol, Integer] a {CudaMemcpyKind}
      # @return [nil]
      def memcpy(to, from, nbytes, kind)
        to_side, from_side = SIDES.fetch(CudaMemcpyKind[CudaMemcpyKind.number(kind)]) do
          Runtime.fail_with(:INVALID_MEMCPY_DIRECTION, "#{kind} is not a CudaMemcpyKind")
        end
        Runtime.call("copying") { Native.copy(to, from, bytes: nbytes, to_side:, from_side:) }
      end

      # @return [nil] as {memcpy}, from host to host
      def memcpy_htoh(to, from, nbytes) = CudaMemory.memcpy(to, from, nbytes, :HOST_TO_HOST)

      # @return [nil] as {memcpy}, from host to device
      def memcpy_htod(to, from, nbytes) = CudaMemory.memcpy(to, from, nbytes, :HOST_TO_DEVICE)

      # @return [nil] as {memcpy}, from device to host
      def memcpy_dtoh(to, from, nbytes) = CudaMemory.memcpy(to, from, nbytes, :DEVICE_TO_HOST)

      # @return [nil] as {memcpy}, from device to device
      def memcpy_dtod(to, from, nbytes) = CudaMemory.memcpy(to, from, nbytes, :DEVICE_TO_DEVICE)
    end
  end

  # Three modules give a program its bare `memcpy_htod` and kin, and the one included last would win. Each of them
  # passes the call to the API that the device pointer belongs to, so the program sees that API's errors.
  # @api private
  module BareCopies
    def self.api_of(pointer) = pointer.is_a?(Memory::MemoryPointer) ? Cuda::CudaMemory : CU::CUMemory

    private

    def memcpy_htod(to, from, nbytes) = BareCopies.api_of(to).memcpy_htod(to, from, nbytes)
    def memcpy_dtoh(to, from, nbytes) = BareCopies.api_of(from).memcpy_dtoh(to, from, nbytes)
    def memcpy_dtod(to, from, nbytes) = BareCopies.api_of(to).memcpy_dtod(to, from, nbytes)
  end

  # Only the runtime's `memcpy` takes a kind.
  # @api private
  module BareMemcpy
    private

    def memcpy(to, from, nbytes,
               *kind)
      (kind.empty? ? CU::CUMemory : Cuda::CudaMemory).memcpy(to, from, nbytes, *kind)
    end
  end
  private_constant :BareCopies, :BareMemcpy

  CU.prepend(BareCopies)
  [CU::CUMemory, Cuda::CudaMemory].each { |copies| copies.prepend(BareCopies, BareMemcpy) }
end
