# frozen_string_literal: true

require "sgc/cu/buffers"
require "sgc/cu/context"
require "sgc/cu/device_ptr"

module SGC
  module CU
    # Copies and fills. All are checked against the size of both sides, and let other threads run.
    module CUMemory
      module_function

      # @!method memcpy_htod(device, host, nbytes)
      #   Copies to the device, and waits. Each `memcpy` also has an `_async` form, which takes a stream and queues.
      #   @return [nil]
      # @!method memcpy_dtoh(host, device, nbytes)
      #   @return [nil]
      # @!method memcpy_dtod(to, from, nbytes)
      #   @return [nil]
      # @!method memcpy(to, from, nbytes)
      #   Works out the direction.
      #   @return [nil]
      { memcpy_htod: %i[device host], memcpy_dtoh: %i[host device], memcpy_dtod: %i[device device],
        memcpy: %i[any any] }
        .each do |name, (to_side, from_side)|
          define_method(name) { |to, from, nbytes| Native.copy(to, from, bytes: nbytes, to_side:, from_side:) }
          define_method(:"#{name}_async") do |to, from, nbytes, stream|
            Native.copy(to, from, bytes: nbytes, to_side:, from_side:, stream:, queued: true)
          end
        end

      # @return [Hash{Symbol => Integer}] `:free` and `:total` bytes; what the pool holds idle counts as free
      def mem_info = %i[free total].zip(Native.context.send(:memory_info)).to_h

      class << self
        # Copies among packed Strings, `IO::Buffer`s, host buffers, {DeviceArray}s and pointers, on any devices.
        #
        # It waits, unless it is given a stream or runs in {CUStream#use}. A String is written in place.
        #
        # @param from [Object]
        # @param to [Object]
        # @param bytes [Integer, nil] all of `from` if left out; from a pointer, as much as both sides hold
        # @param from_offset [Integer] bytes
        # @param to_offset [Integer] bytes
        # @param stream [CUStream, nil]
        # @return [Object] `to`
        def transfer(from:, to:, bytes: nil, from_offset: 0, to_offset: 0, stream: nil)
          writable(to) { |target| Native.transfer(target, readable(from), bytes:, to_offset:, from_offset:, stream:) }
        end

        # Copies `height` rows of `width` bytes. A pitch is the distance from one row to the next, in bytes.
        # The other arguments are those of {transfer}.
        #
        # @return [Object] `to`
        def copy_2d(from:, to:, width:, height:, from_pitch: width, to_pitch: width, from_offset: 0, to_offset: 0,
                    stream: nil)
          shape = { width:, height:, to_pitch:, from_pitch:, to_offset:, from_offset: }
          writable(to) { |target| Native.copy_2d(target, readable(from), **shape, stream:) }
        end

        # Allocates rows that each start at an aligned address. Like {CUDevice.malloc}'s, the memory is freed by hand.
        #
        # @param width [Integer] bytes
        # @param height [Integer]
        # @return [Array(CUDevicePtr, Integer)] the memory and its pitch
        def malloc_pitch(width, height)
          raise TypeError, "expected Integers for width and height" unless Integer === width && Integer === height
          raise ArgumentError, "width and height cannot be negative" if width.negative? || height.negative?

          alignment = CUContext.device.attribute(:TEXTURE_ALIGNMENT)
          pitch = (width + alignment - 1) / alignment * alignment
          [CUDevice.malloc(pitch * height), pitch]
        end

        # Sets every element of 1, 2 or 4 bytes to an Integer.
        #
        # @param target [Object] as the `to` of {transfer}
        # @param value [Integer]
        # @param bytes [Integer, nil] to the end if left out
        # @param offset [Integer] bytes
        # @param element_size [1, 2, 4]
        # @param stream [CUStream, nil]
        # @return [Object] `target`
        def memset(target, value, bytes: nil, offset: 0, element_size: 1, stream: nil)
          writable(target) { |memory| Native.memset(memory, value, element_size:, offset:, bytes:, stream:) }
        end

        # Queues a move of managed memory, ahead of its use.
        #
        # @param memory [Object] a managed buffer or array, or a pointer into one
        # @param to [:device, :host, CUDevice]
        # @param bytes [Integer, nil] to the end if left out
        # @param offset [Integer] bytes
        # @param stream [CUStream, nil]
        # @return [Object] `memory`
        def prefetch(memory, to: :device, bytes: nil, offset: 0, stream: nil)
          device = { device: true, host: nil }.fetch(to) do
            CUDevice === to ? to : raise(ArgumentError, "prefetch to :device, :host or a CUDevice, not #{to.inspect}")
          end
          Native.prefetch(memory, device:, offset:, bytes:, stream:)
          memory
        end

        # Waits for queued work, and gives the pool's idle memory back to the device, for other processes to use.
        #
        # @return [nil]
        def trim = Native.context.send(:trim)

        private

        def readable(source)
          case source
          when IO::Buffer then source.get_string
          when String, Native::Pointer, DeviceArray then source
          else source.respond_to?(:to_binary) ? source.to_binary : source
          end
        end

        # An `IO::Buffer` can be freed by another thread, so it is written through a String.
        def writable(target)
          staged = IO::Buffer === target ? target.get_string : target
          yield staged
          target.set_string(staged) unless staged.equal?(target)
          target
        end
      end
    end
  end
end
