# frozen_string_literal: true

require_relative "array_helper"

class ArrayFusionTest < ArrayTest
  def test_fused_results_have_the_bits_of_unfused_ones
    %i[float16 float32 float64].each do |dtype|
      a, b, c = Array.new(3) { array(random_list(2001, -9.0..9.0), dtype) }
      stepwise = (a * b).evaluate + (c.sin.evaluate * 2).evaluate
      assert_equal stepwise.to_binary, ((a * b) + (c.sin * 2)).to_binary, dtype
    end
  end

  def test_intermediates_are_rounded_to_their_dtype
    assert_equal [-28], ((array([100], :int8) * 2) / 2).to_a
    assert_equal [0.0], ((array([2048], :float16) + 1) - 2048).to_a
  end

  def test_an_expression_is_one_compile_and_a_reduction_of_one_is_another
    assert_equal [1, 1], compiles("((a * a) + (a.sin * 2)).to_a", "((a - 1)**2).sum")
  end

  def test_scalars_lengths_and_offsets_do_not_recompile
    assert_equal [2, 0], compiles("[(a**2 + 1).sum, (a**2 + 1).to_a]", <<~RUBY)
      [2, 5, 3001].each { |n| DeviceArray.from([*0..n], dtype: :float32)[1..].then { [(_1**n + n).sum, (_1**n + n).to_a] } }
    RUBY
  end

  def test_a_long_loop_takes_few_compiles
    assert_operator compiles("x = a; 100_000.times { x += 1 }; x.to_a == [100_001, 100_002] or abort").first, :<=, 3
  end

  def test_a_loop_that_reads_its_result_on_each_turn_takes_few_compiles
    assert_operator compiles("x = a; x += 1 until x.sum > 200").first, :<=, 4
  end

  def test_a_reduction_of_an_expression_makes_no_temporary
    cpu_only("the pool hides small changes in a GPU's free memory")
    a = counting(100_000)
    GC.start
    GC.disable
    before = CUMemory.mem_info[:free]
    assert_equal 100_000, (((a + 1) - a)**2).sum
    assert_operator before - CUMemory.mem_info[:free], :<, a.bytesize / 4
  ensure
    GC.enable
  end

  def test_expressions_larger_than_one_kernel
    arrays = Array.new(45) { |n| array([n, 1]) }
    assert_equal [990, 45], arrays.reduce(:+).to_a
    assert_equal [2**30], 30.times.reduce(array([1])) { |x, _| x + x }.to_a
  end

  def test_a_result_ignores_later_changes_to_its_input
    changes = {
      element: ->(a) { a[0] = 9 }, view: ->(a) { a[0..1].fill(9) }, indices: ->(a) { a[[0, 1]] = 9 },
      kernel: ->(a) { doubler.call(a, 40, threads: 40) }, free: :free.to_proc,
      copy: ->(a) { CUMemory.transfer(from: [9, 9].pack("l*"), to: a.ptr) }
    }
    changes.to_a.product([0..1, true]) do |(name, change), part|
      a = counting(40)
      result = a[part] + 1
      change.call(a)
      assert_equal [1, 2], result.to_a.take(2), name
    end
  end

  def test_an_array_whose_address_was_taken_is_read_at_once
    a = counting(2)
    pointer = a.ptr
    result = a + 1
    doubler.call(pointer, 2, threads: 2)
    assert_equal [[1, 2], [0, 2]], [result.to_a, a.to_a]
  end

  def test_changing_a_pending_result_changes_nothing_else
    first = counting(2) + 1
    second = first + 1
    doubler.call(first, 2, threads: 2)
    assert_equal [[2, 4], [2, 3]], [first.to_a, second.to_a]
  end

  def test_kernels_take_contiguous_views_and_refuse_strided_ones
    a = counting(2, 3)
    doubler.call(a[1, true], 3, threads: 3)
    assert_equal [[0, 1, 2], [6, 8, 10]], a.to_a
    assert_raises_with(ArgumentError, /contiguous/) { doubler.call(a[true, 0], 2, threads: 2) }
    assert_raises_with(ArgumentError, /contiguous/) { a.transpose.ptr }
  end

  private

  # How many programs each snippet adds to a fresh process.
  def compiles(*snippets)
    steps = snippets.map { |code| "puts SGC.profile {\n#{code}\nnil }.compiles\n" }.join
    in_process("require 'sgc/cu'; include SGC::CU; a = DeviceArray.from([1, 2], dtype: :float32)\n#{steps}")
      .split.map(&:to_i)
  end
end
