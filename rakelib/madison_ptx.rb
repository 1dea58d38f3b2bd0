# frozen_string_literal: true

require "digest"

# Builds kernels/madison.ptx, which is checked in so that the CUDA engine needs nothing but a driver.
module MadisonPtx
  KERNELS = File.expand_path("../kernels", __dir__)
  PATH = File.join(KERNELS, "madison.ptx")
  NVRTC_VERSION = "12.0.76"
  OPTIONS = %w[--gpu-architecture=compute_50 --std=c++17].freeze

  class << self
    # The file's first line, which ties the rest of it to the sources and options that it came from.
    def stamp(body)
      sources = Dir["madison*.cu*", base: KERNELS].map { |name| File.read(File.join(KERNELS, name)) }
      "// Made by rake madison:ptx; digest #{Digest::SHA256.hexdigest([*OPTIONS, *sources, body].join("\0"))}\n"
    end

    # The gem's own compiler is not used, since it embeds this file and picks the newest NVRTC.
    def compile(nvrtc_dir)
      nvrtc = open_nvrtc(nvrtc_dir)
      slot = Fiddle::Pointer.malloc(8, Fiddle::RUBY_FREE)
      nvrtc.call("CreateProgram", slot, "#{File.read(File.join(KERNELS, "madison.cu"))}\0", "madison.cu", 0, nil, nil)
      program = slot.ptr
      options = [*OPTIONS, "-I#{KERNELS}"]
      status = nvrtc.call("CompileProgram", program, options.size, options.pack("p*"))
      raise fetch(nvrtc, program, "ProgramLog") unless status.zero?

      fetch(nvrtc, program, "PTX").then { |body| stamp(body) + body }
    end

    private

    def open_nvrtc(dir)
      require "fiddle"
      libraries = %w[libnvrtc-builtins.so.12.0 libnvrtc.so.12].map do |name|
        Fiddle.dlopen(Dir["**/#{name}", base: dir].map { File.join(dir, _1) }.first || raise("no #{name} in #{dir}"))
      end
      lambda do |name, *args|
        types = args.map { |arg| arg.is_a?(Integer) ? Fiddle::TYPE_INT : Fiddle::TYPE_VOIDP }
        Fiddle::Function.new(libraries.last["nvrtc#{name}"], types, Fiddle::TYPE_INT).call(*args)
      end
    end

    def fetch(nvrtc, program, what)
      size = [0].pack("Q")
      nvrtc.call("Get#{what}Size", program, size)
      ("\0" * size.unpack1("Q")).tap { |text| nvrtc.call("Get#{what}", program, text) }.delete_suffix("\0")
    end
  end
end
