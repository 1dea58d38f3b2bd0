# frozen_string_literal: true

require "pathname"

module Walk
  # Draws arguments for a method: mostly what a parameter's name suggests, and otherwise anything at all.
  #
  # Every String is also a harmless file name, relative to the scratch folder.
  class Arguments
    include SGC::CU
    include SGC::Cuda

    SMALL = [0, 0, 1, 1, 1, 2, 2, 3, 4, 4, 8, 12, 16].freeze
    MEDIUM = [33, 64, 257, 1024].freeze
    # No machine has so much memory, so these are refused at once.
    HUGE = [-1, -2, -(2**31) - 1, -(2**63), 2**50, 2**62, (2**63) - 1, 2**63, (2**64) - 1, 2**64, 10**30].freeze
    # These could be granted, so they are tried only where memory is capped.
    LARGE = [(2**31) - 1, 2**31, 2**32, (2**32) + 1].freeze
    FILES = %w[kernels.ptx texture.ptx out.npy out.png nope].freeze
    JUNK = [nil, nil, true, false, 0.0, 1.5, -0.5, Float::NAN, Float::INFINITY, 1e300, 1r / 3, 2i, :nope, :"",
            "", "a\0b", "\xFF\xFE".b, "\xFF", "é".encode("UTF-16LE"), "x" * 300,
            0..2, 5..1, 1.., ..1, -3...-1, 0.5..2, (0..6).step(2),
            [], [[]], [nil], [[1], [2, 3]], ["a", 1], {}, { nil => nil }, Object, proc { 1 }, Pathname("nope")].freeze
    POINTERS = [CUDevicePtr, CUDevicePtr, MemoryPointer, Buffer, Int32Buffer, Float32Buffer, MemoryBuffer].freeze
    DTYPES = %i[float32 float32 int32 int32 float64 bool uint8 int64 float16].freeze
    ENUMS = [CULimit, CUFunctionCache, CUDeviceAttribute, CUFunctionAttribute, CUPointerAttribute, CUEventFlags,
             CUAddressMode, CUArrayFormat, CudaMemcpyKind, CudaDeviceFlags].freeze
    OPTIONS = { /Madison/ => %i[metric engine rows memory], /Buffer/ => %i[page_locked mapped managed],
                /CUStruct|Pair/ => %i[id data], /CUStream/ => %i[priority non_blocking], // => %i[x] }.freeze

    # What suits a parameter, by "Owner#method parameter". The first match counts.
    SUITED = {
      /Function.* args\z/ =>
        -> { pick([[], [count], [pointer, count], [pointer, count], [0.5, take(Stock::Pair), nil]]) },
      /launch.* (\w+_[xyz]|x|y)\z/ => -> { pick([1, 1, 1, 2, count]) }, /global name/ => -> { "sink" },
      /CudaFunction.configure (grid|block)/ => -> { take(Dim3) },
      /(Matrix|Dimension).* (other|matrix)\z/ => -> { take(Madison::Matrix) },
      /DeviceArray.* (arrays|others|choices)\z/ => -> { Array.new(2) { take(DeviceArray) } },
      /DeviceArray.* (other|data|values|condition|if_\w+|weights|x)\z/ =>
        -> { pick([take(DeviceArray), count, [1, 2]]) },
      / indices\z/ => -> { list { pick([count, true, 0..1, [0, 0], take(DeviceArray)]) } },
      / (axes|axis|along)\z/ => -> { pick([0, 0, 1, -1]) }, / (shape|lengths|ids)\z/ => -> { list { count } },
      / dtype\z/ => -> { pick(DTYPES) }, / type\z/ => -> { pick(%i[int long float]) },
      /(ffer|Dim3)#\[\]=? \w+\z/ => -> { count }, /Buffer.* values\z/ => -> { list { count } },
      / (path|source|target)\z/ => -> { pick([pointer, *FILES]) }, / image\z/ => -> { File.binread("kernels.ptx") },
      / (binary|string)\z/ => -> { "\1" * (4 * count) }, / code\z/ => -> { "x + 1" },
      / (to|from|pointer|memory|address|buffer|scores)\z/ =>
        -> { pick([pointer, pointer, take(DeviceArray), +"bytes" * 4]) },
      /Cuda.* stream\z/ => -> { take(CudaStream) }, / stream\z/ => -> { take(CUStream) },
      /Cuda.* (event|start|stop)\z/ => -> { take(CudaEvent) }, /CU[SE].* (event|start|stop)\z/ => -> { take(CUEvent) },
      /CU::.* (device|peer)\z/ => -> { take(CUDevice) }, / context\z/ => -> { take(CUContext) },
      / texref\z/ => -> { take(CUTexRef) }, / prop\z/ => -> { take(CudaDeviceProp) },
      / name\z/ => -> { pick(["nothing", "number", "pointer", "sink", "samples", :id, :data]) },
      / field\z/ => -> { pick(%i[x ptr name src_pos address_mode Width]) },
      / pair\z/ => -> { [pick(CULimit.symbols), count] },
      / (limit|config|attribute|mode|format|kind|flags|key|member)\z/ =>
        -> { pick([0, 1, 2, pick(pick(ENUMS).symbols)]) },
      / (texts|lists)\z/ => -> { list { pick(["a b", "b c c", ""]) } }, / tokens\z/ => -> { pick(%i[words trigrams]) },
      / vector\z/ => -> { { a: count, count => -1.5 } }, / vectors\z/ => -> { list { { a: count, b: 1 } } },
      / metric\z/ => -> { pick(%i[cosine dot sqrt_dot]) }, / engine\z/ => -> { pick(%i[native native native cuda]) },
      / min_score\z/ => -> { 0.5 }, /Matrix.* rows\z/ => -> { pick([0..1, 1]) }, / progress\z/ => -> { proc {} },
      / (id|data)\z/ => -> { pick([0, :int32, :pointer, [:float4, 2]]) },
      / (keepdims|nan|managed|page_locked|mapped|cooperative|non_blocking)\z/ => -> { pick([true, false]) },
      // => -> { count }
    }.freeze

    def initialize(rng, stock)
      @rng = rng
      @stock = stock
      @suited = {}
    end

    # @return [Array(Array, Hash)] positional and keyword arguments
    def for(entry)
      @medium = true
      args = []
      options = {}
      entry.parameters.select { |kind, name| given?(kind, name) }.each do |kind, name|
        case kind
        when :req, :opt then args << draw(entry, name)
        when :rest then draw(entry, name).then { Array === _1 ? args.concat(_1) : args << _1 }
        when :keyreq, :key then options[name] = draw(entry, name)
        when :keyrest then options.merge!(further_options(entry))
        end
      end
      [args, options]
    end

    private

    def pick(list) = list.sample(random: @rng)
    def chance(one_in) = @rng.rand(one_in).zero?
    def take(type) = @stock.take(type)
    def pointer = take(pick(POINTERS))
    def list(&) = Array.new(@rng.rand(1..3), &)

    def given?(kind, name)
      case kind
      when :opt then chance(2)
      when :rest then !chance(4)
      when :key then chance(%i[threads block].include?(name) ? 2 : 5)
      else true
      end
    end

    # One medium number a call, so that no product of them is large.
    def count
      return pick(SMALL) unless @medium && chance(10)

      @medium = false
      pick(MEDIUM)
    end

    def further_options(entry)
      names = OPTIONS.find { |pattern, _| pattern.match?(entry.to_s) }.last
      names.select { chance(3) }.to_h { |name| [name, draw(entry, name)] }
    end

    def draw(entry, name)
      return anything if chance(2 + (2 * entry.parameters.size.clamp(1, 4)))

      label = "#{entry} #{name}"
      instance_exec(&(@suited[label] ||= SUITED.find { |pattern, _| pattern.match?(label) }.last))
    end

    def anything
      case @rng.rand(20)
      when 0..5 then pick(JUNK).dup
      when 6..10 then @stock.any
      when 11..14 then pick(HUGE)
      when 15 then pick(SGC.gpu? ? HUGE : LARGE)
      when 16 then list { chance(2) ? count : anything }
      when 17 then [count].tap { |cycle| cycle << cycle }
      else count
      end
    end
  end
end
