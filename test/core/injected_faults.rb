# frozen_string_literal: true

# Run by injected_faults_test.rb, with SGC_INJECT_FAULTS set. Prints the driver calls that were made to fail.

require "rubycu"

# Scenarios that between them make every driver call.
module InjectedFaults
  include SGC::CU

  module_function

  Native = SGC.const_get(:Native)
  ECC = CUResult::ERROR_ECC_UNCORRECTABLE
  ADD = "__device__ int total; __global__ void add(int* x) { x[threadIdx.x] += 1; }"
  TEXTURE = ".version 6.0\n.target sm_50\n.address_size 64\n.global .texref image;\n.visible .entry none() { ret; }\n"
  LARGE = ("\1" * (9 << 20)).freeze
  # A release has no caller to tell when it is made by the garbage collector, or on the way to something else.
  # The search for NVRTC takes a driver that does not tell its version for a new one.
  UNTOLD = %w[memory_free event_destroy stream_destroy graph_destroy version].freeze

  def add = @add ||= CUModule.compile(ADD).function("add")
  def array = DeviceArray.from([1, 2], dtype: :int32)
  def device = CUDevice.get(0)

  SCENARIOS = {
    devices: -> { [SGC::CU.driver_version, device.name, device.total_mem, device.properties, device.flags = 0] },
    settings: -> { [CUContext.limit(:STACK_SIZE), CUContext.cache_config = :PREFER_NONE, CUMemory.mem_info] },
    modules: -> { CUModule.compile(ADD).tap { _1.global("total") }.function("add").cache_config = :PREFER_L1 },
    unloading: -> { CUModule.new.load_data(TEXTURE).unload && CUContext.synchronize },
    launches: -> { [add.call(array, block: 2, shared: 60_000), add.occupancy(block: 32), array.to_a] },
    memory: -> { [@plain << CUDevice.malloc(64), Int32Buffer.new(4, managed: true).prefetch] },
    trimming: -> { CUMemory.trim },
    releases: lambda do
      array.free
      CUStream.create.destroy
      Thread.new { Int32Buffer.new(4, page_locked: true).size }.tap { _1.report_on_exception = false }.join
      GC.start
      CUContext.synchronize
    end,
    staging: -> { DeviceArray.from(LARGE, dtype: :uint8).to_binary == LARGE or abort "a staged copy went wrong" },
    streams: lambda do
      x = array
      CUStream.create(non_blocking: true, priority: :high) do
        CUMemory.transfer(from: x, to: Int32Buffer.new(2, page_locked: true))
      end
      CUEvent.measure { add.call(x, block: 2) }
    end,
    graphs: -> { array.then { |x| CUGraph.capture { add.call(x, block: 2) }.launch.destroy || x.to_a } },
    varying_graphs: -> { CUGraph.capture(array) { add.call(_1, block: 2) }.launch(array).destroy || array.to_a },
    texture_objects: -> { [CUTexture.new(array).to_a, CUTexture.new(CUSurface.new(array)).free] },
    linking: -> { CUModule.link(ADD, TEXTURE).function("add") },
    sharing: -> { SGC.gpu? && array.to_shared.free },
    textures: lambda do
      @textured << (code = CUModule.new.load_data(TEXTURE))
      code.texref("image").set_address(array.ptr, 8)
    end,
    arrays: -> { ((array * 2) + 1).sum },
    long_arrays: -> { (DeviceArray.seq(1 << 19).sin + 1).evaluate.free },
    madison: -> { Madison::Matrix.from_texts(["red fox", "red dog"]).top_k(k: 1, engine: :cuda)[0] },
    peers: lambda do
      next if CUDevice.count < 2 || !CUDevice.can_access_peer?(CUDevice.get(1))

      CUContext.create(CUDevice.get(1)) { CUContext.enable_peer_access(device.primary_context) }
    end,
    contexts: -> { CUContext.create(device) { nil } }
  }.freeze

  def live_handles
    @plain.each(&:free).clear
    @textured.clear
    CUContext.synchronize
    GC.start
    CUContext.synchronize
    Native.live_handles
  end

  # In a thread of its own, so that no stale reference stays on a stack. Gives the call that failed, and the error.
  def attempt(scenario, calls)
    Thread.new do
      Native.arm_fault(calls, ECC)
      instance_exec(&scenario)
      [Native.disarm_fault, nil]
    rescue CUECCUncorrectableError => e
      [Native.disarm_fault, e.message]
    end.value
  end

  def check_raised(name, call, message)
    abort "#{name}: the failure of #{call} was not raised" unless message&.include?(call) || UNTOLD.include?(call)
  end

  def exhaust(name, scenario)
    attempt(scenario, 2**60)
    before = live_handles
    failed = (0..).lazy.map { |calls| live_handles && attempt(scenario, calls) }.take_while(&:first).to_a
    failed.each { |call, message| check_raised(name, call, message) }
    attempt(scenario, 2**60)
    # What goes with a context is not counted back.
    leaked = %i[contexts peers].include?(name) ? 0 : live_handles - before
    abort "#{name}: #{leaked} handles leaked" if leaked.positive?
    failed.map(&:first)
  end

  def run
    @plain = []
    @textured = []
    add
    failed = SCENARIOS.flat_map { |name, scenario| exhaust(name, scenario) }
    puts failed.uniq, "#{failed.size} failures injected into #{failed.uniq.size} driver calls"
  end
end

ENV["SGC_CPU_DEVICES"] = "2"
InjectedFaults.run
