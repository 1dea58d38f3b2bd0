# frozen_string_literal: true

require "original/helper"

class OriginalRuntimeDeviceTest < RuntimeTest
  def test_versions
    assert_equal SGC::CU.driver_version, driver_version
    assert_includes 11_000..driver_version, runtime_version
  end

  def test_choosing_a_device
    assert_equal [SGC::CU::CUDevice.count, 0, 0], [CudaDevice.count, CudaDevice.get, CudaDevice.current]
    assert_same CudaDevice, CudaDevice.set(0)
    CudaDevice.current = 0
    CudaDevice.valid_devices = [0]
    CudaDevice.valid_devices = []

    assert_equal [0, 0], [CudaDevice.choose(CudaDeviceProp.new), CudaDevice.choose(CudaDevice.properties)]
    assert_fails(CudaInvalidDeviceError, 10) { CudaDevice.current = CudaDevice.count }
    assert_fails(CudaInvalidDeviceError, 10) { CudaDevice.valid_devices = [0, -1] }
    assert_fails(CudaInvalidDeviceError, 10) { CudaDevice.properties(CudaDevice.count) }
    assert_equal 0, CudaDevice.current
  end

  def test_properties_agree_with_the_driver
    device = SGC::CU::CUDevice.get(0)
    prop = CudaDevice.properties

    assert_equal CudaDevice.properties(0), prop
    assert_equal [device.name, device.total_mem, *device.compute_capability.values],
                 [prop.name, prop.totalGlobalMem, prop.major, prop.minor]
    assert_equal device.properties.values_at(:clock_rate, :max_grid_size, :max_threads_dim, :shared_mem_per_block),
                 [prop.clock_rate, prop.max_grid_size, prop.max_threads_dim, prop.shared_mem_per_block]
    assert_equal [32, device.attribute(:COMPUTE_MODE)], [prop.warp_size, prop.compute_mode]
  end

  def test_properties_agree_with_nvidias_runtime
    gpu_only("runs a program built by nvcc")
    Dir.mktmpdir do |dir|
      system("nvcc", "-o", program = File.join(dir, "properties"), fixture("original", "properties.cu"),
             exception: true)
      expected = IO.popen(program, &:readlines).map(&:split).to_h { |name, *numbers| [name, numbers.map(&:to_i)] }
      prop = CudaDevice.properties

      assert_operator expected.size, :>, 40
      assert_equal expected, (expected.to_h { |name, _| [name, Array(prop[name.to_sym])] })
    end
  end

  def test_flags_are_accepted_one_after_another_on_a_device_in_use
    pointer = upload([5])
    [*CudaDeviceFlags.symbols, :cudaDeviceMapHost, %i[SCHEDULE_SPIN MAP_HOST], 0].each { CudaDevice.flags = _1 }

    assert_equal [5], download(pointer, 1)
    assert_raises(ArgumentError) { CudaDevice.flags = :NOPE }
    assert_fails(CudaInvalidValueError, 11) { CudaDevice.flags = 1 << 20 }
  end

  def test_cache_config_reads_back
    [CudaDevice, CudaThread].product(CudaFuncCache.symbols.reverse).each do |owner, config|
      owner.cache_config = config

      assert_equal config, owner.cache_config
    end
    CudaThread.cache_config = :cudaFuncCachePreferNone

    assert_equal :PREFER_NONE, CudaDevice.cache_config
  end

  def test_limits_read_back
    assert_equal "[2048, 4194304, 16777216, 4096, 8388608, 33554432]\n", in_process(<<~RUBY)
      require "rubycuda"
      include SGC::Cuda
      limits = { STACK_SIZE: 2048, cudaLimitPrintfFifoSize: 2**22, 2 => 2**24 }
      p(limits.map { |limit, bytes| CudaThread.limit = limit, bytes; CudaDevice.limit(limit) } +
        limits.map { |limit, bytes| CudaDevice.limit = limit, bytes * 2; CudaThread.limit(limit) })
    RUBY
    [CudaDevice, CudaThread].each { |owner| assert_raises(ArgumentError) { owner.limit = :STACK_SIZE } }
  end

  def test_synchronize_gives_the_class
    [CudaDevice, CudaThread].each { |owner| assert_same owner, owner.synchronize }
  end

  def test_a_device_is_not_its_own_peer
    assert_equal [false, false], [CudaDevice.can_access_peer?(0), CudaDevice.can_access_peer?(0, 0)]
    assert_fails(CudaInvalidDeviceError, 10) { CudaDevice.enable_peer_access(0) }
    assert_fails(CudaPeerAccessNotEnabledError, 51) { CudaDevice.disable_peer_access(0) }
  end

  def test_reset_discards_everything_and_the_next_call_starts_afresh
    out = in_process(<<~RUBY)
      require "rubycuda"
      include SGC::Cuda
      CudaFunction.load_lib_file(#{fixture("original", "kernels.ptx").inspect})
      count_hits = CudaFunction.new("count_hits")
      host = Buffer.new(:int, 1)
      [-> { CudaDevice.reset }, -> { CudaThread.exit }, -> { Thread.new { CudaDevice.reset }.value }].each do |reset|
        pointer, stream = CudaDeviceMemory.malloc(4), CudaStream.create
        2.times { CudaFunction.configure(Dim3.new(1), Dim3.new(1)).setup(pointer); count_hits.launch }
        CudaMemory.memcpy_dtoh(host, pointer, 4)
        p [host[0], reset.call, (stream.query rescue $!.status), (CudaMemory.memcpy_dtoh(host, pointer, 4) rescue $!.status)]
      end
    RUBY

    assert_equal %w[Device Thread Device].map { "[2, SGC::Cuda::Cuda#{_1}, 33, 33]\n" }, out.lines
  end

  def test_two_devices
    cpu_only("needs two devices")
    out = in_process(<<~RUBY, env: { "SGC_CPU_DEVICES" => "2" })
      require "rubycuda"
      include SGC::Cuda
      where = -> { CudaDeviceMemory.malloc(4); [CudaDevice.current, SGC::CU::CUContext.device.to_api] }
      p where.call
      CudaDevice.current = 1
      p where.call, Thread.new(&where).value, Thread.new { CudaDevice.valid_devices = [1, 0]; where.call }.value
      p CudaDevice.can_access_peer?(0), CudaDevice.enable_peer_access(0), (CudaDevice.enable_peer_access(0) rescue $!.status)
      p CudaDevice.disable_peer_access(0)
    RUBY

    assert_equal ["[0, 0]", "[1, 1]", "[0, 0]", "[1, 1]", "true", CudaDevice.name, "50", CudaDevice.name],
                 out.lines(chomp: true)
  end
end
