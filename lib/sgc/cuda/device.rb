# frozen_string_literal: true

require "sgc/cuda/properties"
require "sgc/cuda/runtime"

module SGC
  # The class methods that `CudaDevice` and `CudaThread` share. They act on the thread's current device.
  module RuntimeContext
    # Waits for all queued work. Other threads run meanwhile.
    #
    # @return [Class]
    def synchronize = tap { Runtime.call("synchronizing") { CU::CUContext.synchronize } }

    # @return [Symbol] a {Cuda::CudaFunctionCache}
    def cache_config = Runtime.call("reading the cache configuration") { CU::CUContext.cache_config }

    # @param config [Symbol, Integer] a {Cuda::CudaFunctionCache}
    def cache_config=(config)
      number = Cuda::CudaFunctionCache.number(config)
      Runtime.call("setting the cache configuration") { CU::CUContext.cache_config = number }
    end

    # @param limit [Symbol, Integer] a {Cuda::CudaLimit}
    # @return [Integer]
    def limit(limit) = Runtime.call("reading a limit") { CU::CUContext.limit(Cuda::CudaLimit.number(limit)) }

    # Sets a limit: `CudaDevice.limit = :STACK_SIZE, 8192`.
    #
    # @param pair [Array] a {Cuda::CudaLimit} and its value
    def limit=(*pair)
      pair = pair.flatten
      pair[0] = Cuda::CudaLimit.number(pair[0]) if pair.size == 2
      Runtime.call("setting a limit") { CU::CUContext.limit = pair }
    end
  end
  private_constant :RuntimeContext

  module Cuda
    # Devices, by number. Each Ruby thread has a current one, 0 at first.
    class CudaDevice
      extend RuntimeContext

      class << self
        # @return [Integer]
        def count = Runtime.call("counting devices") { CU::CUDevice.count }

        # @return [Integer] this thread's device
        def get = Runtime.call("finding the current device") { CU::CUDevice.get(Native.runtime_device).to_api }
        alias current get

        # Makes a device this thread's. Its primary context takes the place of the current context.
        #
        # @param id [Integer]
        # @return [Class]
        def set(id)
          Runtime.call("choosing a device") { Native.runtime_device = id }
          Runtime.state.device_chosen = true
          self
        end
        alias current= set

        # @param id [Integer]
        # @return [CudaDeviceProp]
        def properties(id = get) = Runtime.call("reading properties") { DeviceProperties.of(CU::CUDevice.get(id)) }

        # @param prop [CudaDeviceProp] the least that is wanted; fields left at zero do not matter
        # @return [Integer] the first of the devices that meet the most of it
        def choose(prop)
          Runtime.expect(CudaDeviceProp, prop)
          count.times.max_by { |id| [DeviceProperties.matches(prop, properties(id)), -id] }
        end

        # @param flags [Symbol, Integer, Array] {CudaDeviceFlags} for the current device
        def flags=(flags)
          # Host memory can always be mapped now, and the driver refuses the flag on a primary context.
          number = CudaDeviceFlags.number(flags) & ~CudaDeviceFlags::MAP_HOST
          on_device("setting the device's flags") { |device| device.flags = number }
        end

        # The first becomes this thread's device, unless the thread has already chosen or used one.
        #
        # @param ids [Array<Integer>]
        def valid_devices=(ids)
          Runtime.call("listing the valid devices") do
            Runtime.expect(Array, ids).each { |id| CU::CUDevice.get(id) }
            Native.runtime_device = ids.first || 0 unless Runtime.state.device_chosen || Native.thread_context
          end
        end

        # Waits for the device's primary context and destroys it, with all that it holds. The next call starts afresh.
        #
        # @return [Class]
        def reset = tap { on_device("resetting the device", &:reset) }

        # @param id [Integer] the current device, if left out
        # @param peer [Integer]
        # @return [Boolean] whether the device's kernels can be given the peer's memory
        def can_access_peer?(id = get, peer) # rubocop:disable Style/OptionalArguments
          Runtime.call("asking about a peer") do
            CU::CUDevice.can_access_peer?(CU::CUDevice.get(id), CU::CUDevice.get(peer))
          end
        end

        # Lets the current device's kernels use another's memory.
        #
        # @param peer [Integer]
        # @param flags [Integer] 0
        # @return [Class]
        def enable_peer_access(peer, flags = 0)
          on_device("enabling peer access", peer) { CU::CUContext.enable_peer_access(_1.primary_context, flags) }
          self
        end

        # @param peer [Integer]
        # @return [Class]
        def disable_peer_access(peer)
          on_device("disabling peer access", peer) { CU::CUContext.disable_peer_access(_1.primary_context) }
          self
        end

        private

        def on_device(operation, id = get) = Runtime.call(operation) { yield CU::CUDevice.get(id) }
      end
    end

    # The names that CUDA 3 had for some of {CudaDevice}'s methods.
    class CudaThread
      extend RuntimeContext

      # As {CudaDevice.reset}.
      #
      # @return [Class]
      def self.exit = tap { CudaDevice.reset }
    end
  end
end
