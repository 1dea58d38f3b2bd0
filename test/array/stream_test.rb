# frozen_string_literal: true

require_relative "array_helper"

class ArrayStreamTest < ArrayTest
  def setup
    @slow = CUModule.compile(<<~CUDA).function("slow")
      __global__ void slow(volatile int* x, int n, int turns) {
        for (int turn = 0; turn < turns; turn++) x[turn % n] = -1;
        for (int i = 0; i < n; i++) x[i] = 7;
      }
    CUDA
  end

  def test_work_in_a_block_goes_to_its_stream
    a = counting(4)
    (a + 1).to_a
    busy = counting(4)
    CUStream.create(non_blocking: true) do |stream|
      stream.use { [a, busy].each(&:to_a) }
      fill_slowly(busy, stream)
      result = stream.use { (a + 1).evaluate }
      assert_equal [1, 2, 3, 4], result.to_a
      assert_predicate stream, :query, "reading the result did not wait for the stream that made it"
    end
  end

  def test_array_work_follows_a_kernel_on_another_stream
    each_pair_of_streams do |first, second|
      a = counting(4)
      fill_slowly(a, first)
      assert_equal([[8] * 4, 28], second.use { [(a + 1).to_a, a.sum] })
    end
  end

  def test_a_kernel_and_array_work_follow_array_work_on_another_stream
    each_pair_of_streams do |first, second|
      a = counting(4)
      fill_slowly(counting(4), first)
      b, c = first.use { [a + 1, a + 2].each(&:evaluate) }
      doubler.call(b, 4, threads: 4, stream: second)
      assert_equal([[2, 4, 6, 8], 14], second.use { [b.to_a, c.sum] })
    end
  end

  def test_a_write_waits_for_a_read_on_another_stream
    each_pair_of_streams do |first, second|
      a = counting(4)
      fill_slowly(counting(4), first)
      b = first.use { (a + 1).evaluate }
      second.use { a.fill(0) }
      second.synchronize
      assert_equal [[1, 2, 3, 4], [0] * 4], [b.to_a, a.to_a]
    end
  end

  private

  def fill_slowly(array, stream) = @slow.call(array, array.size, gpu? ? 2_000_000 : 100_000, threads: 1, stream:)

  def each_pair_of_streams
    [false, true].repeated_permutation(2) do |one, other|
      CUStream.create(non_blocking: one) { |first| CUStream.create(non_blocking: other) { yield first, _1 } }
    end
  end
end
