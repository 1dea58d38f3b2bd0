# frozen_string_literal: true

require "sgc/cuda/library"
require "sgc/cuda/stream"
require "sgc/cuda/structs"

module SGC
  module Cuda
    # A kernel, by name. A launch takes three steps, and the first two belong to the Ruby thread:
    #
    #   CudaFunction.configure(Dim3.new(blocks), Dim3.new(256))
    #   CudaFunction.setup(a, b, c, n)
    #   CudaFunction.new("vadd").launch
    class CudaFunction
      Launch = Struct.new(:grid, :block, :shared, :stream, :parameters)
      private_constant :Launch

      class << self
        # Makes a file's kernels usable by name, on every device and thread. None of its host code runs.
        #
        # @param path [String, Pathname] a library from `nvcc -shared`, or PTX, a cubin, a fat binary or a `.cu` file
        # @return [Class]
        def load_lib_file(path) = tap { Runtime.call("loading a library") { KernelLibrary.add(path) } }

        # As {load_lib_file}, for the first `libNAME.so` in the working directory, `LD_LIBRARY_PATH`, `/usr/local/lib`
        # and `/usr/lib`. The files `NAME`, `NAME.so`, `NAME.fatbin`, `NAME.cubin`, `NAME.ptx` and `NAME.cu` count too.
        #
        # @param name [String]
        # @return [Class]
        def load_lib(name)
          load_lib_file(Runtime.call("loading a library") { KernelLibrary.path_of(Runtime.expect(String, name)) })
        end

        # Work already queued still runs.
        #
        # @return [Class]
        def unload_all_libs = tap { Runtime.call("unloading libraries") { KernelLibrary.clear } }

        # Sets the shape of this thread's next launch.
        #
        # @param grid [Dim3]
        # @param block [Dim3]
        # @param shared [Integer] bytes of dynamic shared memory for each block
        # @param stream [CudaStream, Object] anything else stands for the default stream
        # @return [Class]
        def configure(grid, block, shared = 0, stream = 0)
          shape = [grid, block].map { |dim| Runtime.expect(Dim3, dim).to_a }
          Runtime.expect(Numeric, shared)
          Runtime.state.pending_launch = Launch.new(*shape, shared.to_i, stream, ParameterBlock.new)
          self
        end

        # Sets the arguments of the launch that was configured. Numbers are passed as 32 bits.
        #
        # @param args [Array<Integer, Float, Memory::MemoryPointer>]
        # @return [Class]
        # @raise [TypeError] for an argument of another type
        def setup(*args)
          parameters = Runtime.call("setting up arguments") { ParameterBlock.of(args) }
          pending_launch.parameters = parameters
          self
        end

        private

        def pending_launch
          Runtime.state.pending_launch or
            Runtime.fail_with(:MISSING_CONFIGURATION, "call CudaFunction.configure before each setup and launch")
        end
      end

      # @return [String]
      attr_reader :name

      # @param name [String] looked up at each use
      def initialize(name)
        @name = name
      end

      # Queues the launch that this thread configured, and uses the configuration up. It does not wait.
      #
      # @return [self]
      def launch
        pending = CudaFunction.send(:pending_launch)
        Runtime.state.pending_launch = nil
        with_kernel("launching") do |kernel|
          pending.parameters.launch(kernel, **pending.to_h.except(:parameters))
        rescue CU::CUInvalidValueError => e
          fits?(kernel, pending) ? raise : Runtime.fail_with(:INVALID_CONFIGURATION, e.message)
        end
        self
      end

      # @return [CudaFunctionAttributes]
      def attributes
        with_kernel("reading the attributes of") do |kernel|
          CudaFunctionAttributes.new.tap { |all| all.members.each { all[_1] = kernel.attribute(_1.upcase) } }
        end
      end

      # @param config [Symbol, Integer] a {CudaFunctionCache}
      def cache_config=(config)
        number = CudaFunctionCache.number(config)
        with_kernel("setting the cache configuration of") { |kernel| kernel.cache_config = number }
      end

      private

      def with_kernel(verb)
        text = name.is_a?(Symbol) ? name.name : Runtime.expect(String, name)
        Runtime.call("#{verb} #{text.inspect}") { yield KernelLibrary.kernel(text) }
      end

      # The driver has one status for a bad shape and for a bad argument, where the runtime has two.
      def fits?(kernel, pending)
        limits = kernel.context.device.properties
        sides = (pending.grid + pending.block).zip(limits[:max_grid_size] + limits[:max_threads_dim])
        sides.all? { |side, most| side.between?(1, most) } && pending.block.reduce(:*) <= limits[:max_threads_per_block]
      end
    end
  end
end
