# frozen_string_literal: true

require "test_helper"

class OriginalLoadingTest < Minitest::Test
  DRIVER = ["rubycu", "cuda/ruby/cu",
            *%w[rubycu cu init version error device context deviceptr module function memory stream event]
              .map { "cuda/driver/#{_1}" }].freeze
  RUNTIME = ["rubycuda", *%w[rubycuda cuda version error device thread memory function stream event]
    .map { "cuda/runtime/#{_1}" }].freeze
  MEMORY = %w[buffer pointer interface/ibuffer interface/ipointer].map { "memory/#{_1}" }.freeze
  MADISON = %w[madison/matrix madison/comparable].freeze

  def test_every_name_of_the_original_api_is_present
    out, err, status = run_ruby(fixture("original", "check-surface"))

    assert_equal ["1701 of 1701 names present\n", ""], [out, err]
    assert_predicate status, :success?
  end

  def test_each_require_path_works_alone
    uses = DRIVER.product(["SGC::CU::CUDevice.count.positive?"]) +
           RUNTIME.product(["SGC::Cuda::CudaDevice.count.positive?"]) +
           MEMORY.product(["SGC::Memory::Buffer.new(:int, 3).size == 3"]) +
           MADISON.product(["Madison::Comparable::InstanceMethods::BLOCK_SIZE == 16"])
    assert_equal 32, uses.size

    assert_forks_succeed(uses.map { |path, use| "require #{path.inspect}; exit!(#{use})" })
  end

  def test_require_paths_and_includes_work_in_any_order
    modules = %w[SGC::CU SGC::Cuda SGC::Memory SGC::CU::Error SGC::Cuda::Error SGC::CU::CUMemory SGC::Cuda::CudaMemory]
    programs = Array.new(gpu? ? 3 : 8) do
      <<~RUBY
        #{(DRIVER + RUNTIME + MEMORY + MADISON).shuffle(random: rng)}.each { |path| require path }
        #{modules.shuffle(random: rng).map { "include #{_1}" }.join("; ")}
        host, back = Array.new(2) { Buffer.new(:int, 1) }
        host[0] = 7
        [CudaDeviceMemory.malloc(4), CUDevice.malloc(4)].each do |pointer|
          back[0] = 0
          memcpy_htod(pointer, host, 4)
          memcpy_dtoh(back, pointer, 4)
          exit!(false) unless back[0] == 7
        end
        exit!(driver_version.positive? && MemoryPointer == SGC::Memory::MemoryPointer)
      RUBY
    end

    assert_forks_succeed(programs)
  end

  def test_requiring_makes_no_cuda_call
    program = 'require "rubycu"; require "rubycuda"; require "madison/matrix"; p SGC::Memory::Buffer.new(:int, 2).size'

    assert_equal "2\n", in_process(program, env: { "SGC_DEVICE" => "gpu", "CUDA_VISIBLE_DEVICES" => "" })
  end

  def test_rubycu_and_the_gems_name_load_the_rest_on_demand
    %w[rubycu sgc-ruby-cuda].each do |path|
      out, err, = run_ruby("-r", path, "-e", "p SGC.autoload?(:Cuda), SGC::Cuda::Dim3.new(4).x, Madison::Matrix")

      assert_equal [%("sgc/cuda"\n4\nMadison::Matrix\n), ""], [out, err]
    end
  end

  def test_including_adds_only_cudas_own_names
    out = in_process(<<~RUBY)
      require "rubycuda"
      before = Object.constants
      include SGC::CU, SGC::Cuda, SGC::CU::Error, SGC::Cuda::Error
      puts (Object.constants - before).grep_v(/\\A(CU|Cuda)|Buffer\\z/).sort
    RUBY

    assert_equal %w[DeviceArray Dim3 Error IMemoryPointer MemoryPointer NVTX SurfaceReference TextureReference],
                 out.split
  end

  def test_functions_are_private_in_whatever_includes_them
    require "rubycuda"
    { SGC::CU => :driver_version, SGC::Cuda => :get_last_error, SGC::CU::CUMemory => :mem_info,
      SGC::Cuda::CudaMemory => :memcpy_htoh }.each do |owner, function|
      [Class.new { include owner }.new, Object.new.extend(owner)].each do |user|
        refute_respond_to user, function
        assert_includes user.private_methods, function
      end
    end
  end

  private

  # Forking from one bare Ruby is much quicker than starting one for each program.
  def assert_forks_succeed(programs)
    out, err, = run_ruby("-e", <<~RUBY, *programs)
      ARGV.each_slice(4) do |slice|
        slice.to_h { |program| [fork { eval(program, TOPLEVEL_BINDING) }, program] }
             .each { |pid, program| puts program unless Process.wait2(pid).last.success? }
      end
    RUBY

    assert_equal ["", ""], [out, err]
  end
end
