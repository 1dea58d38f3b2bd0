# frozen_string_literal: true

require_relative "kernel_helper"
require_relative "random_programs"

# Random kernels, compiled and as the plain Ruby blocks that they are. KERNELS sets how many.
class RandomKernelsTest < RubyKernelTest
  THREADS = 37
  CELLS = 5

  # What a kernel's block can call when it is plain Ruby.
  Thread = Struct.new(:thread_index) do
    def local(_dtype, size) = Array.new(size, 0)
  end

  def test_random_kernels_mean_what_ruby_means
    programs = RandomPrograms.new(rng)
    Integer(ENV.fetch("KERNELS", 30)).times { |count| assert_same_both_ways(kernel_around(programs.program), count) }
  end

  private

  def kernel_around(program)
    <<~RUBY
      |inputs, b, integers, floats|
      t = thread_index
      next if t >= inputs.size
      a = inputs[t]
      cells = local(:int64, #{CELLS})
      result = begin
      #{program}
      end
      cells.each_with_index { |cell, at| integers[t * #{CELLS + 1} + at] = cell }
      integers[t * #{CELLS + 1} + #{CELLS}] = result.integer? ? 1 : 0
      floats[t] = result
    RUBY
  end

  def assert_same_both_ways(code, count)
    inputs = Array.new(THREADS) { rng.rand(-300..300) }
    kernel = SGC.kernel(code, checked: count.even?)
    block = unwarned { SGC.function(code).to_proc }
    [rng.rand(1000), -rng.rand(2**33)].each do |b|
      expected = [Array.new(THREADS * (CELLS + 1)), Array.new(THREADS)]
      THREADS.times { |index| Thread.new(index).instance_exec(inputs, b, *expected, &block) }
      actual = [zeros(THREADS * (CELLS + 1)), zeros(THREADS, dtype: :float64)]
      kernel.call(array(inputs, (count % 3).zero? ? :int64 : :int16), b, *actual, threads: THREADS)
      assert_equal expected, actual.map(&:to_a), "with b = #{b}:\n#{code}"
    end
  end
end
