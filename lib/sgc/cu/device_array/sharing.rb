# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      IPC_HANDLE = /\Asgc-array:(?<name>\w+):(?<dtype>\w+):(?<first>\d+):(?<shape>\d+(?:x\d+)*)?\z/
      private_constant :IPC_HANDLE

      # Opens an array that another process of this user has shared. Both then read and write the same memory, in no
      # order: one must wait for its work, and tell the other. Once the owner has freed it or ended, each use raises.
      #
      # @param handle [String] from {#ipc_handle}
      # @return [DeviceArray]
      # @raise [CUInvalidHandleError] if the owner has gone
      def self.from_ipc_handle(handle)
        raise TypeError, "expected a String from ipc_handle, got #{handle.class}" unless String === handle

        parts = IPC_HANDLE.match(handle.b.strip) or raise ArgumentError, "this is not what DeviceArray#ipc_handle gives"
        shape = parts[:shape].to_s.split("x").map(&:to_i)
        whole = Arrays.open_shared(parts[:name], parts[:dtype].to_sym)
        whole[parts[:first].to_i...(parts[:first].to_i + shape.reduce(1, :*))].reshape_view(shape)
      end

      # @return [DeviceArray] a copy, in memory that other processes can open by its {#ipc_handle}
      # @raise [CUStandardError] on the CPU device
      def to_shared = Arrays.shared_like(self).reshape_view(shape).tap { _1.store(self) }

      # Waits for the work queued so far, so that whoever opens the array finds its elements there.
      #
      # @return [String] plain text, for {from_ipc_handle} in another process on this machine
      # @raise [ArgumentError] unless this is an array from {#to_shared}, or a contiguous view of one
      def ipc_handle
        name, first = Arrays.shared_place(self)
        CUContext.synchronize
        "sgc-array:#{name}:#{dtype}:#{first}:#{shape.join("x")}"
      end
    end
  end
end
