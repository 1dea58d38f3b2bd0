# frozen_string_literal: true

require "sgc/cuda/runtime"

module SGC
  # A file of kernels given to `CudaFunction.load_lib_file`. It is read once, and loaded into each context that uses it.
  # None of its host code ever runs.
  # @api private
  class KernelLibrary
    # The library in one context: its modules, the kernels looked up so far, and why any image did not load.
    Loaded = Struct.new(:context, :modules, :kernels, :failure)

    @all = [].freeze

    class << self
      # Of two libraries with one kernel name, the later wins. A file that has changed replaces its old self.
      def add(path)
        library = new(File.expand_path(path))
        known = @all.find { |other| other.path == library.path }
        library = known&.bytes == library.bytes ? known : library.tap(&:check)
        @all = [library, *(@all - [known])].freeze
        known&.unload unless known.equal?(library)
      end

      def path_of(name)
        folders = [".", *ENV.fetch("LD_LIBRARY_PATH", "").split(":"), "/usr/local/lib", "/usr/lib"]
        files = ["lib#{name}.so", *%w[.so .fatbin .cubin .ptx .cu].map { name + _1 }, name]
        found = folders.product(files).map { |folder, file| File.absolute_path(file, folder) }.find { File.file?(_1) }
        found or raise CU::Error.for_status(CU::CUResult::ERROR_FILE_NOT_FOUND,
                                            "there is no #{files.first} in #{folders.join(", ")}; " \
                                            "load_lib_file takes a path")
      end

      def clear
        unloading = @all
        @all = [].freeze
        unloading.each(&:unload)
      end

      # @return [CU::CUFunction] in the current context
      def kernel(name)
        context = Native.context
        libraries = @all
        libraries.each { |library| library.kernel(context, name)&.then { return _1 } }
        not_found(name, libraries.map { |library| library.loaded(context) })
      end

      private

      # The kernel may be in an image that this device cannot run, and then that is the thing to report.
      def not_found(name, libraries)
        failure = libraries.filter_map(&:failure).first
        raise failure.dup if failure

        names = libraries.flat_map(&:modules).flat_map(&:function_names).uniq
        present = names.empty? ? "call CudaFunction.load_lib_file first" : "the kernels loaded are #{names.join(", ")}"
        Runtime.fail_with(:INVALID_DEVICE_FUNCTION, "there is no kernel #{name.inspect}; #{present}")
      end
    end

    attr_reader :path, :bytes

    def initialize(path)
      @path = path
      @bytes = CU::CUModule.send(:read, path)
      @loaded = [].freeze
      @lock = Mutex.new
    end

    # Only CUDA C needs a device this early, so that its errors show at once.
    def check = source? ? loaded(Native.context) : images

    def kernel(context, name)
      here = loaded(context)
      here.kernels.fetch(name) { here.kernels[name] = here.modules.lazy.filter_map { |mod| lookup(mod, name) }.first }
    end

    def loaded(context) = find(context) || @lock.synchronize { find(context) || load_into(context) }

    def unload = @loaded.each { |here| here.modules.each(&:unload) if here.context.alive? }

    private

    def source? = File.extname(@path) == ".cu"
    def images = @images ||= Native.kernel_images(@bytes)

    # The driver reuses the handles of contexts that have ended.
    def find(context) = @loaded.find { |here| here.context.alive? && here.context.to_api == context.to_api }

    def load_into(context)
      here = Loaded.new(context, [], {})
      source? ? here.modules << CU::CUModule.compile(@bytes, name: @path) : load_images(here)
      @loaded = [here, *@loaded.select { |other| other.context.alive? }].freeze
      here
    end

    def load_images(here)
      images.each do |image|
        here.modules << CU::CUModule.new.load_data(image)
      rescue CU::CUFileError => e
        here.failure = e.exception("cannot load #{@path}: #{e.message}")
      end
    end

    def lookup(mod, name)
      mod.function(name) unless name.empty?
    rescue CU::CUReferenceNotFoundError
      nil
    end
  end
  private_constant :KernelLibrary
end
