# frozen_string_literal: true

require_relative "kernel_helper"

class KernelErrorsTest < RubyKernelTest
  # The code, the part under the carets, and the advice.
  REFUSED = [
    ["h = { a: 1 }", "{ a: 1 }", /no Hashes/],
    ["x[0] = 1 / 3r", "3r", /write a Float/],
    ["f = ->(v) { v }", "->(v) { v }", /SGC.function/],
    ["@sum = 1", "@sum = 1", /local variable/],
    ["x[0] = (1 rescue 2)", "1 rescue 2", /cannot rescue/],
    ["x[threadIdx.x] = 1", "threadIdx", /did you mean `thread_idx`/],
    ["syncthreads", "syncthreads", /did you mean `sync_threads`/],
    ["x[0] = helper(1)", "helper", /helper = SGC.function/],
    ["x[0] = x[1].sqrt", "sqrt", /Math.sqrt/],
    ["x[0] = x[1].flor", "flor", /did you mean `floor`/],
    ["x[thread_idx] = 1", "x[thread_idx] = 1", /thread_idx.x/],
    ["x[0] = x * 2", "*", /one element/],
    ["x[0] = x[1] > 0", "x[0] = x[1] > 0", /flag \? 1 : 0/],
    ["x[0, 1] = 1", "x[0, 1] = 1", /1-D, and has 2 indices/],
    ["x[0..1] = 1", "x[0..1] = 1", /not a Range/],
    ["x[0] = m[0][1]", "m[0][1]", /array\[i, j\]/],
    ["a = []; a << 1", "<<", /local\(/],
    ["a = x[0] > 0 ? 1 : true; x[0] = a", "x[0] = a", /Integer on one path and true or false on another/],
    ["shared(:float, 4)", "shared(:float, 4)", /:float32/],
    ["shared(:int32, thread_index)", "shared(:int32, thread_index)", /same for all threads/],
    ["shared(:float64, 100, 100)", "shared(:float64, 100, 100)", /80000 bytes/],
    ["local(:int8, 2**70)", "local(:int8, 2**70)", /pass a DeviceArray/],
    ["atomic_add(x[0], 1)", "atomic_add(x[0], 1)", /atomic_add\(array, i, value\)/],
    ["atomic_or(x, 0, 1)", "atomic_or(x, 0, 1)", /integers/],
    ["x[0] = (0..m[0]).map { 1 }[0]", "(0..m[0]).map { 1 }", /use `sum`/],
    ["x[0] = Math.sqrt(1, 2)", "Math.sqrt(1, 2)", /given 2, expected 1/],
    ["x[0] = Math.sqrt(x)", "Math.sqrt(x)", /real numbers/],
    ["x[0] = m[0] + 2**64", "m[0] + 2**64", /64 bits/],
    ["printf('%d', 1)", "printf", /puts/],
    ["a = 1; a = [a, a] while x[0] > 0; x[0] = a", "x[0] = a", /one kind of value/],
    ["x[0] = (1 +)", ")", /not Ruby/]
  ].freeze

  def test_each_refusal_has_a_line_a_caret_and_advice
    REFUSED.each do |code, construct, advice|
      error = assert_raises(SGC::KernelError, code) do
        SGC.kernel("|x, m|\n#{code}").call(zeros(2, dtype: :float32), zeros(2, 2), block: 1)
      end
      problem, shown, carets = error.message.lines(chomp: true)
      assert_match(/\A\(kernel\):2: .*#{advice}/, problem)
      assert_equal construct, shown[carets.index("^")..carets.rindex("^")], error.message
      assert_equal ["(kernel)", 2], [error.file, error.line]
    end
  end

  def test_a_block_is_refused_at_its_own_file_and_line
    total = 0
    error = assert_raises_with(SGC::KernelError, /change `total`.*atomic_add/) { SGC.kernel { |x| total += x[0] } }
    assert_equal [__FILE__, __LINE__ - 1], [error.file, error.line]
  end

  def test_values_that_a_kernel_cannot_use_are_named
    options = { scale: 2 }
    kernel = SGC.kernel { |x| x[0] = options[:scale] }
    assert_raises_with(SGC::KernelError, /`options` is a Hash/) { kernel.call(zeros(1), block: 1) }
    assert_raises_with(TypeError, /argument 1 of kernel is an Array.*DeviceArray.from/) { kernel.call([1], block: 1) }
    assert_raises_with(TypeError, /an Object/) { kernel.call(Object.new, block: 1) }
    assert_raises_with(RangeError, /64 bits/) { kernel.call(2**64, block: 1) }
    assert_raises_with(ArgumentError, /given 0, expected 1/) { kernel.call(block: 1) }
    assert_raises_with(ArgumentError, /give threads:/) { kernel.call(zeros(1)) }
  end

  def test_recursion_is_refused
    factorial = SGC.function { |n| n < 2 ? 1 : n * factorial.(n - 1) }
    kernel = SGC.kernel { |x, f| x[0] = f.(x[0]) }
    assert_raises_with(SGC::KernelError, /no recursion/) { kernel.call(zeros(1), factorial, block: 1) }
    again = SGC.function { |f, n| f.(f, n) }
    assert_raises_with(SGC::KernelError, /call itself/) { SGC.kernel { again.(again, 1) }.call(block: 1) }
  end

  def test_code_past_the_limits_is_refused_even_on_a_fibers_small_stack
    doubling = (1..30).reduce(SGC.function { |x| x + 1 }) { |inner, _| SGC.function { |x| inner.(inner.(x)) } }
    Fiber.new do
      assert_raises_with(SGC::KernelError, /nested/) { SGC.kernel("|x| x[0] = #{"(" * 3000}1#{")" * 3000}") }
      assert_raises_with(SGC::KernelError, /256 KiB/) { SGC.kernel("|x| #{"x[0] = 1\n" * 40_000}") }
      assert_raises(SGC::KernelError) { SGC.kernel { |x| x[0] = doubling.(x[0]) }.source(zeros(1)) }
    end.resume
  end

  def test_bad_ways_to_make_a_kernel
    assert_raises_with(ArgumentError, /a block or a String/) { SGC.kernel }
    assert_raises_with(TypeError, /String of Ruby/) { SGC.function(1) }
    assert_raises_with(TypeError, /checked:/) { SGC.kernel(checked: nil) { 1 } }
    assert_raises_with(SGC::KernelError, /no source/) { SGC.function(&Math.method(:sqrt)) }
  end

  def test_names_that_cpp_keeps_for_itself_are_harmless
    kernel = SGC.kernel("|int, float, größe| double, sqrt, rb, _, __x, seed = 1, float, 2, 3, größe, int[0]
                         int[0] = Math.sqrt(sqrt * sqrt) + double + rb + __x + seed + rand(1)", name: "a \"b\"?\n")
    kernel.call(x = array([10], :int64), 4.0, 100, block: 1)
    assert_equal [117], x.to_a
  end
end
