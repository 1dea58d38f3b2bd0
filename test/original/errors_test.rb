# frozen_string_literal: true

require "original/helper"

class OriginalErrorsTest < RuntimeTest
  CU = SGC::CU

  def test_each_driver_status_has_a_class_of_its_own
    errors = (CU::CUResult.symbols - [:SUCCESS]).map { CU::Error.for_status(CU::CUResult[_1], "text") }

    assert_equal errors.size, errors.uniq(&:class).size
    errors.each do |error|
      words = CU::CUResult[error.status].to_s.delete_prefix("ERROR_").delete("_")

      assert_match(/#{words}Error\z/i, error.class.name)
      assert_kind_of RuntimeError, error
      assert_equal "text", error.message
    end
  end

  def test_newer_statuses_take_the_old_classes
    { [700, 710, *714..719] => CU::CULaunchFailedError, [218, 222] => CU::CUInvalidImageError,
      [217] => CU::CUInvalidDeviceError, [801, 12_345] => CU::CUStandardError }.each do |statuses, error_class|
      statuses.each do |status|
        error = CU::Error.for_status(status, "text")

        assert_equal [error_class, status], [error.class, error.status]
      end
    end
  end

  def test_both_paths_reach_the_same_classes
    CU::Error.constants.each { |name| assert_same CU::Error.const_get(name), CU.const_get(name, false) }
  end

  def test_a_compile_error_is_a_file_error_with_a_log
    assert_operator CU::CUCompileError, :<, CU::CUFileError
    assert_equal "the log", CU::CUCompileError.new("text", "the log").log
  end

  def test_runtime_exceptions_are_directly_under_their_root
    assert_equal RuntimeError, CudaStandardError.superclass
    classes = SGC::Cuda::Error.constants.map { SGC::Cuda::Error.const_get(_1) } - [CudaStandardError]

    assert_equal [CudaStandardError] * (CudaError.symbols.size - 1), classes.map(&:superclass)
  end

  def test_every_status_has_a_text
    texts = CudaError.symbols.map { get_error_string(_1) }

    assert_equal texts.uniq, CudaError.symbols.map { get_error_string(CudaError[_1]) }
    texts.each { refute_empty _1 }
    assert_equal "out of memory", get_error_string(:cudaErrorMemoryAllocation)
    assert_equal "unrecognized error code", get_error_string(4321)
    assert_raises(ArgumentError) { get_error_string(:NOPE) }
  end

  def test_the_last_error_stays_until_it_is_taken
    assert_equal 0, peek_at_last_error
    assert_raises(CudaInvalidDeviceError) { CudaDevice.set(CudaDevice.count) }
    CudaDevice.synchronize

    assert_equal [10, 10, 10, 0], [peek_at_last_error, peek_at_last_error, get_last_error, get_last_error]
  end

  def test_the_last_error_belongs_to_the_ruby_thread_and_its_fibers
    assert_raises(CudaInvalidDeviceError) { CudaDevice.set(-1) }

    assert_equal 0, Thread.new { get_last_error }.value
    assert_equal 10, Fiber.new { get_last_error }.resume
  end

  def test_a_mistake_in_ruby_is_no_cuda_error
    assert_raises(TypeError) { CudaDeviceMemory.malloc("1") }

    assert_equal 0, get_last_error
  end

  def test_without_a_gpu_each_api_raises_its_own_error
    out = in_process(<<~RUBY, env: { "SGC_DEVICE" => "gpu", "CUDA_VISIBLE_DEVICES" => "" })
      require "rubycuda"
      include SGC
      [-> { CU::CUInit.init }, -> { CU.driver_get_version }, -> { Cuda::CudaDevice.count }].each do |call|
        call.call
      rescue RuntimeError => e
        puts e.class.name[/\\w+\\z/]
      end
      p Cuda.get_last_error
    RUBY

    assert_equal %w[CUNoDeviceError CUNoDeviceError CudaNoDeviceError 38], out.split
  end

  def test_a_kernel_fault_is_a_launch_failure_in_both_apis
    out = in_process(<<~RUBY)
      require "rubycuda"
      include SGC::Cuda
      CudaFunction.load_lib_file(#{fixture("original", "kernels.ptx").inspect})
      begin
        CudaFunction.configure(Dim3.new(1), Dim3.new(1)).setup(MemoryPointer.new, 4)
        CudaFunction.new("store").launch
        CudaThread.synchronize
      rescue RuntimeError => e
        puts e.class, e.cause.class, get_last_error
      end
    RUBY

    assert_equal %w[SGC::Cuda::Error::CudaLaunchFailureError SGC::CU::Error::CULaunchFailedError 4], out.split
  end
end
