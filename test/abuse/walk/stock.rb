# frozen_string_literal: true

module Walk
  # The objects that calls have given so far, in whatever state later calls left them. Its threads share it.
  class Stock
    include SGC::CU
    include SGC::Cuda

    SHELF = 8
    LARGEST = 20_000
    Pair = SGC::CU::CUStruct.define(id: :int32, data: :pointer)

    # Calls that succeed, which keep some live objects among the dead ones.
    RECIPES = {
      CUDevice => -> { CUDevice.get(0) },
      CUContext => -> { CUDevice.get(pick([0, CUDevice.count - 1])).primary_context },
      CUModule => -> { CUModule.new.load(pick(%w[kernels.ptx texture.ptx])) },
      CUFunction => -> { kernels.function(pick(kernels.function_names)) },
      CUTexRef => -> { CUModule.new.load("texture.ptx").texref("samples") },
      CUSurface => -> { CUSurface.new(make(DeviceArray)) },
      CUTexture => -> { CUTexture.new(make(pick([DeviceArray, CUSurface]))) },
      CUStream => -> { CUStream.create(non_blocking: pick([true, false])) },
      CUEvent => -> { CUEvent.create.record },
      CUGraph => -> { record(kernels.function("pointer"), CUDevice.malloc(16)) },
      CUDevicePtr => -> { CUDevice.malloc(pick([16, 4096])) },
      MemoryPointer => -> { CudaDeviceMemory.malloc(pick([16, 4096])) },
      Buffer => -> { Buffer.new(pick(%i[int long float]), pick([4, 64])) },
      DeviceArray => lambda {
                       DeviceArray.from([0, 1, 2, 1] * 3, dtype: pick(%i[float32 int32]), shape: pick([[12], [3, 4]]))
                     },
      CudaStream => -> { CudaStream.create },
      CudaEvent => -> { CudaEvent.create.record },
      CudaFunction => -> { CudaFunction.load_lib_file("kernels.ptx").configure(make(Dim3), make(Dim3)).new("nothing") },
      Dim3 => -> { Dim3.new(pick([1, 2, 5])) },
      Pair => -> { Pair.new(id: 1, data: make(CUDevicePtr)) },
      Madison::Matrix => -> { pick([Madison::Matrix.from_texts(["a b", "b c", ""]), matrix]) },
      Madison::Dimension => -> { matrix.dimensions(0, 1) },
      Madison::Neighbors => -> { matrix.top_k },
      Buffer.new(:int, 1).ptr.class => -> { make(pick([Buffer, CUDevicePtr])).ptr },
      **[MemoryBuffer, Int32Buffer, Int64Buffer, Float32Buffer, Float64Buffer].to_h do |type|
        [type, -> { type.new(64, pick([{}, {}, { page_locked: true }, { managed: true }])) }]
      end
    }.freeze

    def initialize(rng)
      @rng = rng
      @shelves = {}
    end

    # An object of a class: usually one that earlier calls have worked on.
    def take(type)
      shelf = @shelves[type]
      shelf && @rng.rand(6).positive? ? pick(shelf) : make(type)
    end

    def any = @shelves.empty? ? nil : pick(pick(@shelves.values))

    def keep(object)
      case object
      when Array then object.first(2).each { |element| keep(element) unless Array === element }
      when Module, Exception, Enumerator then nil
      when Kernel then shelve(object) if object.class.to_s.match?(/\A(SGC|Madison|Walk|IO::Buffer)/) && small?(object)
      end
      object
    end

    private

    def pick(list) = list.sample(random: @rng)
    def make(type) = keep(RECIPES.key?(type) ? instance_exec(&RECIPES[type]) : type.new)
    def matrix = Madison::Matrix.new(:float, 3, 2) << { a: 1, b: 2 } << { b: 8, c: 5 }
    def record(function, pointer) = CUGraph.capture { function.call(pointer, 1, threads: 4) }

    def kernels
      @kernels&.function_names ? @kernels : @kernels = CUModule.new.load("kernels.ptx")
    rescue CUStandardError
      @kernels = CUModule.new.load("kernels.ptx")
    end

    def shelve(object)
      shelf = @shelves[object.class] || []
      @shelves = @shelves.merge(object.class => [*shelf.last(SHELF - 1), object])
    end

    def small?(object)
      sizes = [(object.size if object.respond_to?(:size)), (object.count if Madison::Matrix === object)]
      sizes.concat(object.shape) if DeviceArray === object
      sizes.compact.all? { _1 <= LARGEST }
    rescue StandardError
      true
    end
  end
end
