# frozen_string_literal: true

require "test_helper"
require "rubycu"
require "rubycuda"

# Tests of the driver API, each run with one shared context on top of the thread's stack.
class DriverTest < Minitest::Test
  include SGC::CU

  def self.context = @context ||= SGC::CU::CUContext.create(SGC::CU::CUDevice.get(0)).tap { _1.class.pop_current }

  def setup = context.push_current
  def teardown = CUContext.pop_current

  private

  def context = DriverTest.context
  def device = CUDevice.get(0)
  def kernels = @kernels ||= CUModule.new.load(fixture("original", "kernels.ptx"))

  def upload(values, type = Int32Buffer)
    bytes = values.size * type.element_size
    CUDevice.malloc(bytes).tap { |pointer| CUMemory.memcpy_htod(pointer, type.from(values), bytes) }
  end

  def download(pointer, count, type = Int32Buffer)
    type.new(count).tap { |host| CUMemory.memcpy_dtoh(host, pointer, count * type.element_size) }.to_a
  end

  def random_ints(count) = Array.new(count) { rng.rand(-(2**31)...(2**31)) }

  def with_new_context(on = device)
    other = CUContext.create(on)
    yield other
  ensure
    other&.destroy
  end

  # Queues some tens of milliseconds of work on a GPU.
  def linger(stream) = kernels.function("linger").launch_kernel(1, 1, 1, 1, 1, 1, 0, stream, [100_000_000])
end

# Tests of the runtime API, each run in a thread of its own, since the runtime's state belongs to the thread.
class RuntimeTest < Minitest::Test
  include SGC::Cuda
  include SGC::Cuda::Error

  def run = Thread.new { super() }.value

  private

  def buffer_of(values, type = :int)
    Buffer.new(type, values.size).tap { |buffer| values.each_with_index { |value, i| buffer[i] = value } }
  end

  def contents(buffer) = Array.new(buffer.size) { |i| buffer[i] }

  def upload(values, type = :int)
    bytes = values.size * Buffer.element_size(type)
    CudaDeviceMemory.malloc(bytes).tap { |pointer| CudaMemory.memcpy_htod(pointer, buffer_of(values, type), bytes) }
  end

  def download(pointer, count, type = :int)
    host = Buffer.new(type, count)
    CudaMemory.memcpy_dtoh(host, pointer, count * host.element_size)
    contents(host)
  end

  # Checks the class, the start of the message and the last error.
  def assert_fails(error_class, number, &)
    error = assert_raises(error_class, &)
    assert_equal number, error.status
    assert_operator error.message, :start_with?, "#{SGC::Cuda.get_error_string(number)} : "
    assert_equal number, SGC::Cuda.get_last_error
    error
  end
end
