# frozen_string_literal: true

require "sgc/cu/function"

module SGC
  module CU
    # Code loaded on a device: kernels and variables.
    class CUModule
      include Handle

      class << self
        # Compiles CUDA C++ and loads it in the current context. Other threads run meanwhile.
        #
        # @param source [String]
        # @param name [String] the file name in messages
        # @param defines [Hash] macros; a value of nil or true defines the name alone
        # @param include_paths [Array<String>]
        # @param options [Array<String>] the compiler's options, such as `"--use_fast_math"`
        # @param instantiate [Array<String>] template instances, such as `"scale<float>"`
        # @param compiler [:nvrtc, :nvcc] the second is slower, and takes host code and the standard library
        # @return [CUModule]
        # @raise [CUCompileError] with the compiler's log
        def compile(source, name: "kernel.cu", defines: {}, include_paths: [], options: [], instantiate: [],
                    compiler: :nvrtc)
          chosen = settings(name:, defines:, include_paths:, options:, instantiate:, compiler:)
          new.tap { _1.send(:native_compile, source_text(source), chosen) }
        end

        # As {compile}, for a file. Headers beside it are found.
        #
        # @param path [String, Pathname]
        # @return [CUModule]
        # @raise [CUFileNotFoundError]
        def compile_file(path, **options) = compile(read(path), name: File.path(path), **options)

        private

        def settings(name:, defines: {}, include_paths: [], options: [], instantiate: [], compiler: :nvrtc)
          unless %i[nvrtc nvcc].include?(compiler)
            raise ArgumentError, "compiler is :nvrtc or :nvcc, not #{compiler.inspect}"
          end

          { name: name.to_s, defines: macros(defines), options: Array(options).map(&:to_s),
            include_paths: Array(include_paths).map { File.path(_1) },
            instantiate: Array(instantiate).map(&:to_s), nvcc: compiler == :nvcc }
        end

        def source_text(source)
          text = String.try_convert(source) or raise TypeError, "expected a String of CUDA C, got #{source.class}"
          text.encoding.ascii_compatible? ? text : text.encode(Encoding::UTF_8)
        end

        def macros(defines)
          raise TypeError, "expected a Hash for defines, got #{defines.class}" unless defines.is_a?(Hash)

          defines.map { |name, value| [name.to_s, (value.to_s unless value.nil? || value == true)] }
        end

        def read(path)
          File.binread(File.path(path))
        rescue SystemCallError => e
          reason = SystemCallError.new(nil, e.errno).message
          raise Error.for_status(CUResult::ERROR_FILE_NOT_FOUND, "cannot read #{File.path(path)}: #{reason}")
        end
      end

      # Loads a file of PTX, a cubin or a fat binary in the current context.
      #
      # @param path [String, Pathname]
      # @return [self]
      # @raise [CUFileNotFoundError, CUInvalidImageError]
      def load(path) = load_data(CUModule.send(:read, path))

      # @param image [String] PTX, a cubin or a fat binary
      # @return [self]
      # @raise [CUInvalidImageError]
      def load_data(image)
        native_load(image, nil)
        self
      end

      # Its kernels and variables raise from now on. Work already queued still runs.
      #
      # @return [self]
      def unload
        native_unload
        self
      end

      # A template instance that was not listed in `instantiate:` is compiled now, unless it uses a global variable.
      #
      # @param name [String, Symbol] as in the source: `"saxpy"`, `"blas::saxpy"` or `"scale<float>"`
      # @return [CUFunction]
      # @raise [CUReferenceNotFoundError] listing the kernels present
      def function(name) = native_function(text(name))

      # @return [Array<String>]
      def function_names = native_function_names

      # @param name [String, Symbol] of a `__device__` or `__constant__` variable
      # @return [Array(CUDevicePtr, Integer)] its address and its size in bytes
      def global(name) = native_global(text(name))

      # @return [String] the compiler's warnings, or after {#load_data_ex} what the driver's compiler made
      def log = native_log

      # @return [CUContext]
      def context = native_context

      private

      def text(name) = Symbol === name ? name.name : name
    end
  end
end
