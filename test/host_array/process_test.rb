# frozen_string_literal: true

require_relative "host_array_helper"

# How host work lives with threads, interrupts, fork, kernels and graphs.
class HostProcessTest < HostArrayTest
  EVERY_KIND = <<~RUBY
    require "digest"
    require "rubycu"
    include SGC::CU

    def every_kind
      a = DeviceArray.rand_norm(700, 900, seed: 1)
      keys = DeviceArray.rand(a.size, high: 50, dtype: :int32, seed: 2)
      results = [a.sum, a.sum(axis: 0), a.stddev(axis: 1), (a - a.mean(keepdims: true)).exp, a.argmax(axis: 0), a.cumsum,
                 a.sort, a.argsort(axis: 1), a.dot(a.transpose), a.transpose.dot(a[true, 0]), a[keys],
                 a.reshape(nil, 9).then { _1.transpose.dot(_1) }, keys.bincount(a.flatten)]
      Digest::SHA256.hexdigest(results.map { _1.is_a?(Float) ? [_1].pack("d") : _1.to_binary }.join)
    end
  RUBY

  def test_the_bits_are_the_same_for_any_number_of_threads_and_need_no_compiler
    digests = %w[1 2 7].map do |threads|
      in_process("#{EVERY_KIND}; puts every_kind, File.read('/proc/self/maps').include?('nvrtc')",
                 env: { "SGC_ARRAY_THREADS" => threads, "SGC_NVRTC" => "/missing" })
    end
    assert_equal [digests.first] * 3, digests
    assert_match(/\A\h{64}\nfalse\n\z/, digests.first)
  end

  def test_a_child_computes_with_threads_of_its_own_even_if_forked_during_work
    assert_equal "true 3\n" * 4, in_process(<<~RUBY, env: { "SGC_ARRAY_THREADS" => "4" })
      #{EVERY_KIND}
      expected = every_kind
      Thread.new { loop { every_kind } }
      4.times do
        sleep 0.02
        Process.wait(fork do
          same = every_kind == expected
          $stdout.syswrite "\#{same} \#{Dir["/proc/self/task/*/comm"].count { File.read(_1) == "sgc-array\\n" }}\\n"
          exit!
        end)
      end
    RUBY
  end

  def test_wrong_settings_say_what_is_right
    { "SGC_ARRAY_BACKEND" => "host or cuda", "SGC_ARRAY_THREADS" => "a number from 1" }.each do |name, advice|
      _, err, = run_ruby("-e", "#{EVERY_KIND}; every_kind", env: { name => "many" })
      assert_match(/#{name} must be #{advice}.*ArgumentError/, err)
    end
  end

  def test_other_threads_run_during_long_work_and_can_interrupt_it
    column = DeviceArray.seq(60_000, 1)
    started = now
    assert_raises(Timeout::Error) { Timeout.timeout(0.1) { slowly(column - column.transpose).sum } }
    assert_equal 1_799_970_000, column.sum
    assert_operator now - started, :<, 20, "the work would take minutes"
  end

  def test_an_interrupted_store_leaves_no_half_written_array
    target = DeviceArray.zeros(2**22)
    untouched = DeviceArray.ones(5).evaluate
    interrupt { loop { target.store(slowly(target)).evaluate } }
    begin
      assert_equal target.min, target.max
    rescue SGC::Error => e
      assert_match(/interrupted/, e.message)
    end
    assert_equal [5, 2**23], [untouched.sum, target.fill(2).sum]
  end

  def test_an_interrupted_result_is_computed_anew
    x = DeviceArray.zeros(2**22).evaluate
    expected = slowly(DeviceArray.zeros(1))[0]
    result = nil
    interrupt { loop { (result = slowly(x)).evaluate } }
    assert_equal [expected, expected], result.minmax
  end

  def test_host_work_and_kernels_keep_their_order
    a = counting(50_000)
    kernel = doubler
    3.times do
      kernel.call(a, a.size, threads: a.size)
      a.store(a + 1)
    end
    assert_equal Array.new(50_000) { (_1 * 8) + 7 }, a.to_a
  end

  def test_a_graph_replays_host_work_of_every_size
    small, large = [10, 300_000].map { DeviceArray.zeros(_1, dtype: :int64) }
    graph = CUGraph.capture { [small, large].each { _1.store((_1 + 1).cumsum.sort.min(keepdims: true)) } }
    assert_equal [0, 0], [small.sum, large.sum]
    3.times { graph.launch }
    assert_equal [30, 900_000], [small.sum, large.sum]
  end

  private

  def slowly(array) = 12.times.reduce(array) { |x, _| (x + 1).asinh }

  def interrupt(&) = assert_raises(Timeout::Error) { Timeout.timeout(0.05, &) }
end
