# frozen_string_literal: true

require_relative "science_helper"

# How transforms and decompositions live with threads, streams, interrupts, fork, and libraries that are missing.
class ScienceProcessTest < ScienceTest
  ROUND_TRIPS = <<~RUBY
    require "rubycu"
    include SGC::CU

    def round_trips(side = 150)
      a = DeviceArray.rand_norm(side, side, seed: 1)
      u, s, vh = SGC::Linalg.svd(a)
      [a.rfft2.irfft2(s: a.shape), (u * s).dot(vh), a.dot(SGC::Linalg.solve(a, a))].all? { _1.allclose(a) }
    end
  RUBY

  def test_threads_with_streams_of_their_own_get_their_own_results
    inputs = Array.new(3) { sample(9 + _1, 9 + _1) }
    threads = inputs.map do |a|
      Thread.new { CUStream.create.use { Array.new(5) { [a.fft2, Linalg.inv(a), Linalg.eigvalsh(a)] }.last } }
    end
    inputs.zip(threads) do |a, thread|
      assert_numpy "(np.fft.fft2(a), np.linalg.inv(a), np.linalg.eigvalsh(a))", thread.value, 1e3, a:
    end
  end

  def test_libraries_that_are_turned_off_are_done_without_in_silence
    env = { "SGC_CUBLAS" => "none", "SGC_CUFFT" => "none", "SGC_CUSOLVER" => "none" }
    assert_equal ["true\n", ""], run_ruby("-e", "#{ROUND_TRIPS}; p round_trips(7)", env:).first(2)
  end

  def test_a_variable_that_names_no_library_is_an_error
    gpu_only "the CPU device loads none of these libraries"
    _, err, = run_ruby("-e", "#{ROUND_TRIPS}; round_trips(7)", env: { "SGC_CUSOLVER" => "/missing" })
    assert_match(%r{SGC_CUSOLVER is "/missing", where there is no cuSOLVER}, err)
  end

  def test_a_child_computes_even_if_forked_during_work
    needs_host
    assert_equal "true\n" * 3, in_process(<<~RUBY, env: { "SGC_ARRAY_THREADS" => "3" })
      #{ROUND_TRIPS}
      Thread.new { loop { round_trips } }
      3.times do
        sleep 0.05
        Process.wait(fork { $stdout.syswrite("\#{round_trips}\n") && exit! })
      end
    RUBY
  end

  def test_a_long_decomposition_can_be_interrupted_and_holds_nothing_up
    needs_host
    started = now
    assert_equal "true\n", in_process(<<~RUBY)
      #{ROUND_TRIPS}
      require "timeout"
      begin
        Timeout.timeout(1) { SGC::Linalg.eig(DeviceArray.rand_norm(5000, 5000)) }
      rescue Timeout::Error
        p round_trips
      end
    RUBY
    assert_operator now - started, :<, 30, "the work would take minutes"
  end

  private

  def needs_host = (gpu? || size(false, true)) && skip("the host back end only")
end
