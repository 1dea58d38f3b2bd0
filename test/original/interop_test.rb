# frozen_string_literal: true

require "test_helper"

# Each program runs in its own process, so that the rest of the suite shows the gem working without these libraries.
class OriginalInteropTest < Minitest::Test
  def test_ffi_functions_take_addresses_and_structs
    assert_prints_with "ffi", "[[1, 2, 0], [1, 2, 3], [4, 5, 6], true]", <<~RUBY
      module C
        extend FFI::Library
        ffi_lib FFI::Library::LIBC
        attach_function :memcpy, %i[pointer pointer size_t], :pointer
        attach_function :posix_memalign, %i[pointer size_t size_t], :int
      end
      from = Int32Buffer.from([1, 2, 3])
      copies = [[from.ptr, 8], [from.offset(0).ptr, 12], [Dim3.new(4, 5, 6).to_ptr, 12]].map do |source, bytes|
        Buffer.new(:int, 3).tap { |to| C.memcpy(to.ptr, source, bytes) }.to_a
      end
      pointer = MemoryPointer.new
      C.posix_memalign(pointer.ref, 4096, 16)
      p [*copies, !pointer.ptr.null? && (pointer.ptr.address % 4096).zero?]
    RUBY
  end

  def test_ffi_pointers_serve_as_host_memory
    assert_prints_with "ffi", "[[7, 8], true]", <<~RUBY
      from = FFI::MemoryPointer.new(:int, 2).write_array_of_int([7, 8])
      to = FFI::MemoryPointer.new(:int, 2)
      device = CudaDeviceMemory.malloc(8)
      CudaMemory.memcpy_htod(device, MemoryPointer.new(from), 8)
      CudaMemory.memcpy_dtoh(MemoryPointer.new(to), device, 8)
      p [to.read_array_of_int(2), MemoryPointer.new(from).ptr == from]
    RUBY
  end

  def test_fiddle_functions_take_addresses_and_structs
    assert_prints_with "fiddle", "[[1, 2, 3], [4, 5, 6]]", <<~RUBY
      memcpy = Fiddle::Function.new(Fiddle::Handle::DEFAULT["memcpy"],
                                    [Fiddle::TYPE_VOIDP, Fiddle::TYPE_VOIDP, Fiddle::TYPE_SIZE_T], Fiddle::TYPE_VOIDP)
      copies = [Int32Buffer.from([1, 2, 3]).ptr, Dim3.new(4, 5, 6).to_ptr].map do |source|
        Buffer.new(:int, 3).tap { |to| memcpy.call(to.ptr, source, 12) }.to_a
      end
      p copies
    RUBY
  end

  def test_fiddle_pointers_serve_as_host_memory
    assert_prints_with "fiddle", "[7, 8]", <<~RUBY
      to = Fiddle::Pointer.malloc(8, Fiddle::RUBY_FREE)
      device = CudaDeviceMemory.malloc(8)
      CudaMemory.memcpy_htod(device, Int32Buffer.from([7, 8]), 8)
      CudaMemory.memcpy_dtoh(MemoryPointer.new(to), device, 8)
      p to[0, 8].unpack("l2")
    RUBY
  end

  private

  def assert_prints_with(library, expected, program)
    out = in_process(<<~RUBY)
      begin
        require #{library.inspect}
      rescue LoadError
        exit
      end
      require "rubycuda"
      include SGC::CU, SGC::Cuda
      #{program}
    RUBY
    skip "the #{library} gem is not installed" if out.empty?

    assert_equal expected, out.chomp
  end
end
