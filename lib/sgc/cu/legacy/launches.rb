# frozen_string_literal: true

require "sgc/cu/function"
require "sgc/cu/legacy/parameter_block"
require "sgc/cu/legacy/texref"

module SGC
  module CU
    # The launches of the original API. Unlike {#call}, they pass every Integer and Float as 32 bits, and check only
    # the total size against the kernel. None of them waits.
    class CUFunction
      Stored = Struct.new(:parameters, :block, :shared) do
        def initialize = super(ParameterBlock.new, [1, 1, 1], 0)
      end
      private_constant :Stored

      # Replaces the stored arguments.
      #
      # @param args [Array<Integer, Float, CUDevicePtr>] flattened
      # @raise [TypeError] for an argument of another type
      def param=(*args)
        stored.parameters = ParameterBlock.of(args.flatten)
      end

      # Writes a 32-bit integer into the stored arguments.
      #
      # @param offset [Integer] bytes
      # @param value [Integer]
      # @return [self]
      def param_seti(offset, value) = tap { stored.parameters.write_int(offset, value) }

      # Writes a 32-bit float into the stored arguments.
      #
      # @param offset [Integer] bytes
      # @param value [Float]
      # @return [self]
      def param_setf(offset, value) = tap { stored.parameters.write_float(offset, value) }

      # Writes a device pointer's address, or the first bytes of host memory, into the stored arguments.
      #
      # @param offset [Integer] bytes
      # @param source [CUDevicePtr, Memory::Buffer, MemoryBuffer, String]
      # @param nbytes [Integer]
      # @return [self]
      # @raise [ArgumentError] if the source has fewer bytes
      def param_setv(offset, source, nbytes)
        most = source.is_a?(CUDevicePtr) ? 8 : ParameterBlock::CAPACITY
        raise ArgumentError, "give from 0 to #{most} bytes, not #{nbytes}" unless count(nbytes).between?(0, most)
        return tap { stored.parameters.write_pointer(offset, source, nbytes) } if source.is_a?(CUDevicePtr)

        bytes = ("\0" * nbytes).b
        Native.copy(bytes, source, bytes: nbytes, to_side: :host, from_side: :host)
        tap { stored.parameters.write(offset, bytes) }
      end

      # @param nbytes [Integer] the length of the stored arguments
      # @return [self]
      def param_set_size(nbytes) = tap { stored.parameters.size = nbytes }

      # @deprecated A kernel sees its module's texture references without this.
      # @param texref [CUTexRef]
      # @return [self]
      def param_set_texref(_unit, texref)
        raise TypeError, "expected a CUTexRef, got #{texref.class}" unless texref.is_a?(CUTexRef)

        texref.send(:deprecated, "passing a texture reference to a kernel")
        self
      end

      # @param shape [Integer, Array<Integer>] the stored threads in a block, along up to three axes; 1 at first
      def block_shape=(*shape)
        sides = shape.flatten.map { |side| count(side) }
        raise ArgumentError, "a block has one to three dimensions, not #{sides.size}" unless sides.size.between?(1, 3)

        stored.block = sides
      end

      # @param nbytes [Integer] the stored dynamic shared memory for each block; 0 at first
      def shared_size=(nbytes)
        stored.shared = count(nbytes)
      end

      # Launches one block with the stored arguments, block shape and shared size.
      #
      # @return [self]
      def launch = launch_grid_async(1, 1, nil)

      # As {#launch}, for `x` by `y` blocks.
      #
      # @return [self]
      def launch_grid(x, y = 1) = launch_grid_async(x, y, nil)

      # As {#launch_grid}, on a stream.
      #
      # @param stream [CUStream, Object] anything else stands for the default stream
      # @return [self]
      def launch_grid_async(x, y = 1, stream) # rubocop:disable Style/OptionalArguments
        stored.parameters.launch(self, grid: [count(x), count(y)], block: stored.block, shared: stored.shared, stream:)
        self
      end

      # Launches without using or changing what is stored.
      #
      # @param shared [Integer] bytes of dynamic shared memory for each block
      # @param stream [CUStream, Object] anything else stands for the default stream
      # @param args [Array<Integer, Float, CUDevicePtr>]
      # @return [self]
      def launch_kernel(grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, args)
        raise TypeError, "expected an Array of kernel arguments, got #{args.class}" unless args.is_a?(Array)

        grid, block = [grid_x, grid_y, grid_z, block_x, block_y, block_z].map { |side| count(side) }.each_slice(3).to_a
        ParameterBlock.of(args).launch(self, grid:, block:, shared: count(shared), stream:)
        self
      end

      private

      def stored
        context # Raises for an empty handle.
        @stored ||= Stored.new
      end

      # Joins the wrappers of one kernel, as the driver kept this state with the kernel itself.
      def share_stored(table) = tap { @stored = (table[native_handle] ||= stored) }

      # The originals took a Float for a count, and dropped its fraction.
      def count(number)
        number.is_a?(Numeric) ? number.to_i : raise(TypeError, "expected an Integer, got #{number.class}")
      end
    end
  end
end
