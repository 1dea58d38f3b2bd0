# frozen_string_literal: true

require "test_helper"
require "sgc/cu"

# Places where NVIDIA's documentation promises less than one would assume.
class DriverContractTest < Minitest::Test
  include SGC::CU

  KERNELS = <<~CUDA
    __global__ void late(int* x, long long cycles) {
      for (long long start = clock64(); clock64() - start < cycles;) {}
      *x = 7;
    }
    __global__ void hello() { printf("from the kernel\\n"); }
  CUDA

  def test_a_staged_copy_on_an_idle_stream_waits_for_the_default_stream
    late = CUModule.compile(KERNELS).function("late")
    host = Int32Buffer.new(4 << 20)
    memory = CUDevice.malloc(16 << 20)
    CUStream.create do |stream|
      CUMemory.transfer(from: host, to: memory, stream:)
      late.call(memory, gpu? ? 200_000_000 : 2_000_000, grid: 1, block: 1)
      CUMemory.transfer(from: memory, to: host, stream:)
    end

    assert_equal 7, host[0]
  ensure
    memory&.free
  end

  def test_printf_is_flushed_by_each_kind_of_wait
    out = in_process(<<~RUBY)
      require "sgc/cu"
      include SGC::CU
      $stdout.sync = true
      hello = CUModule.compile(#{KERNELS.inspect}).function("hello")
      stream, event, memory = CUStream.create, CUEvent.create, CUDevice.malloc(4)
      waits = { stream: -> { stream.synchronize }, idle: -> { sleep(0.2) && stream.synchronize },
                event: -> { event.record(stream).synchronize },
                copy: -> { CUMemory.transfer(from: memory, to: Int32Buffer.new(1)) },
                context: -> { CUContext.synchronize } }
      waits.each do |name, wait|
        hello.call(grid: 1, block: 1, stream:)
        wait.call
        puts name
      end
    RUBY

    assert_equal %w[stream idle event copy context].map { |name| "from the kernel\n#{name}\n" }.join, out
  end

  def test_looking_at_the_default_stream_does_not_wait_for_another
    late = CUModule.compile(KERNELS).function("late")
    memory = CUDevice.malloc(4)
    CUStream.create do |stream|
      late.call(memory, 1, grid: 1, block: 1)
      late.call(memory, gpu? ? 1_000_000_000 : 20_000_000, grid: 1, block: 1, stream:)
      sleep 0.05
      CUMemory.mem_info

      refute_predicate stream, :done?
    end
  ensure
    memory&.free
  end

  def test_page_locked_memory_serves_both_sides_of_a_fork
    out = in_process(<<~RUBY)
      require "sgc/cu"
      include SGC::CU
      locked, back, memory = Int32Buffer.from([1] * 4096, page_locked: true), Int32Buffer.new(4096), CUDevice.malloc(16_384)
      reader, writer = IO.pipe
      child = fork { writer.close; reader.read; exit!(locked[2000] == 1) }
      locked[2000] = 2
      CUMemory.transfer(from: locked, to: memory)
      CUMemory.transfer(from: memory, to: back)
      writer.close
      print back[2000], " ", Process.wait2(child).last.to_i
    RUBY

    assert_equal "2 0", out
  end

  def test_a_2d_copy_within_the_device_takes_any_pitch
    bytes = rng.bytes(37 * 5)
    from, to = [37 * 5, 13 * 5].map { |size| CUDevice.malloc(size) }
    CUMemory.transfer(from: bytes, to: from)
    CUMemory.memset(to, 0)
    CUMemory.copy_2d(from:, to:, width: 11, height: 5, from_pitch: 37, to_pitch: 13, from_offset: 3)
    CUMemory.transfer(from: to, to: back = "\0".b * 65)

    assert_equal Array.new(5) { |row| "#{bytes[(row * 37) + 3, 11]}\0\0".b }.join, back
  ensure
    [from, to].compact.each(&:free)
  end

  def test_the_toolkits_stub_does_not_hide_the_driver
    gpu_only "the stub stands in for NVIDIA's driver"
    Dir.mktmpdir do |dir|
      File.symlink(File.binread("/proc/self/maps")[%r{/\S*/libm[.-]\S*}], File.join(dir, "libcuda.so"))
      env = { "LD_LIBRARY_PATH" => [dir, *ENV.fetch("LD_LIBRARY_PATH", nil)].join(":") }

      assert_equal "true", in_process('require "sgc/cu"; print SGC.gpu?', env:)
    end
  end
end
