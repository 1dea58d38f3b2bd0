# frozen_string_literal: true

require "digest"

# Builds the PTX in kernels/, which is checked in so that Madison and arrays need nothing but a driver.
class ShippedPtx
  KERNELS = File.expand_path("../kernels", __dir__)
  # The oldest compiler gives PTX that the most drivers accept.
  NVRTC_VERSION = "12.0.76"

  def self.madison
    filters = [50, 75, 80].map { |capability| ["filter_#{capability}", "filter", capability] }
    units = [["sparse", "sparse", 50], ["dense", "dense", 50], *filters].map do |name, file, capability|
      [name, %(#include "#{file}.cu"\n), %W[--gpu-architecture=compute_#{capability} --std=c++17 -default-device]]
    end
    new("madison", "madison/*", units)
  end

  # The extension writes these sources, from its tables of dtypes and operations.
  def self.array
    $LOAD_PATH.unshift(File.expand_path("../lib", __dir__))
    require "sgc/cu"
    units = SGC.const_get(:Native)::ArrayKernels.shipped_sources.map do |name, capability, source|
      [name, source, %W[--gpu-architecture=compute_#{capability} --std=c++17 --fmad=false -default-device]]
    end
    new("array", "array/*", units)
  end

  # Each of the `units` is a module's name, source and options. `pattern` matches the files that they include.
  def initialize(name, pattern, units)
    @name = name
    @pattern = pattern
    @units = units
  end

  def path = File.join(KERNELS, "#{@name}.ptx")

  # The file's first line, which ties the rest of it to the sources and options that it came from.
  def stamp(body)
    files = Dir[@pattern, base: KERNELS].map { |name| File.read(File.join(KERNELS, name)) }
    "// Made by rake #{@name}:ptx; digest #{Digest::SHA256.hexdigest([*@units.flatten, *files, body].join("\0"))}\n"
  end

  # The gem's own compiler is not used, since it picks the newest NVRTC.
  def compile(nvrtc_dir)
    nvrtc = open_nvrtc(nvrtc_dir)
    modules = @units.to_h { |name, source, options| [name, compile_unit(nvrtc, source, options)] }
    body = modules.map { |name, ptx| "// module #{name}\n#{compact(ptx)}" }.join
    stamp(body) + body
  end

  private

  def compile_unit(nvrtc, source, options)
    slot = Fiddle::Pointer.malloc(8, Fiddle::RUBY_FREE)
    nvrtc.call("CreateProgram", slot, "#{source}\0", "#{@name}.cu", 0, nil, nil)
    options += ["-I#{File.dirname(File.join(KERNELS, @pattern))}"]
    status = nvrtc.call("CompileProgram", slot.ptr, options.size, options.pack("p*"))
    raise fetch(nvrtc, slot.ptr, "ProgramLog") unless status.zero?

    fetch(nvrtc, slot.ptr, "PTX")
  end

  def compact(ptx) = ptx.gsub(%r{//.*}, "").lines.map { _1.split.join(" ") }.reject(&:empty?).map { "#{_1}\n" }.join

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
