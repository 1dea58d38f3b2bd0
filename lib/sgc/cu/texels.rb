# frozen_string_literal: true

require "sgc/cu/device_array"

module SGC
  # The methods that textures and surfaces share. Each holds its own copy of an array's elements.
  module TexelMemory
    LONGEST_AXIS = (2**32) - 1
    private_constant :LONGEST_AXIS

    # @return [Array<Integer>] the shape of its array, whose last axis is x, or the channels if there are several
    attr_reader :shape

    # @return [Symbol]
    attr_reader :dtype

    # @return [Integer] the numbers in one texel
    attr_reader :channels

    # Copies other elements in, on the current stream.
    #
    # @param array [CU::DeviceArray] of the same shape and dtype
    # @return [self]
    def update(array)
      array = device_array(array)
      unless [array.shape, array.dtype] == [shape, dtype]
        raise ArgumentError, "expected a #{dtype} array of shape #{shape}, got #{array.dtype} of #{array.shape}"
      end

      tap { native_copy(array, true) }
    end

    # @return [CU::DeviceArray] a copy of its elements
    def to_device_array = context.use { CU::DeviceArray.empty(shape, dtype:) }.tap { native_copy(_1, false) }

    # @return [Array] its elements, nested as {#shape} says
    def to_a = to_device_array.to_a

    # @return [Integer] the value that a kernel takes, for a table of textures; it does not keep this one alive
    def handle = native_handle

    # @return [CU::CUContext]
    def context = native_context

    # Lets go of its memory, once queued work and graphs are done with it. It may be called twice.
    #
    # @return [nil]
    def free = native_free

    # @return [String]
    def inspect = "#<#{self.class} #{empty_handle? ? "freed" : "#{dtype} #{shape}"}>"

    private

    def create(array, channels, sampling)
      array = device_array(array)
      native_create(array, extent_of(array.shape, channels), channels, sampling)
      describe(array, channels)
      native_copy(array, true)
    end

    def describe(source, channels)
      @shape = source.shape.dup.freeze
      @dtype = source.dtype
      @channels = channels
    end

    def device_array(array)
      array = array.to_device_array if !(CU::DeviceArray === array) && Kernel === array && array.respond_to?(:ndim)
      return array.contiguous if CU::DeviceArray === array

      raise TypeError, "expected a DeviceArray, as from DeviceArray.from(values, dtype: :float32)"
    end

    # The texels along x, y and z.
    def extent_of(shape, channels)
      raise ArgumentError, "channels is 1, 2 or 4, not #{channels.inspect}" unless [1, 2, 4].any? { _1.eql?(channels) }
      raise ArgumentError, "the last axis of #{shape} must be the channels" if channels > 1 && shape.last != channels

      axes = (channels == 1 ? shape : shape[...-1]).reverse
      unless axes.size.between?(1, 3) && axes.none?(0)
        raise ArgumentError, "expected one to three axes, none empty, got #{shape}; channels: takes a further last one"
      end

      Array.new(3) { axes.fetch(_1, 0).clamp(..LONGEST_AXIS) }
    end
  end
  private_constant :TexelMemory
end
