# frozen_string_literal: true

require_relative "cuda_array_helper"

# Arrays never wait for NVRTC, work without it, and leave a process safe to fork or end while it compiles.
class CompilingTest < CudaArrayTest
  PRELUDE = <<~RUBY
    require "sgc/cu"
    include SGC::CU
    KERNELS = SGC.const_get(:Native)::ArrayKernels
    X = DeviceArray.from([0.5, 1.5, 2.5], dtype: :float32)
    def step(name = :erf) = (X.public_send(name) * 3).evaluate
    def interpreted?(...) = SGC.profile { step(...) }.launches.fetch(0).source.start_with?("v0: ")
    def warm(...) = 20.times { step(...) }
    def finish = (sleep 0.01 while KERNELS.compiling?)
  RUBY

  def test_a_program_is_interpreted_until_it_has_been_compiled_and_then_comes_from_the_cache
    Dir.mktmpdir do |cache|
      assert_equal "[true, false, true, false, true]\n", with_cache(cache, <<~RUBY)
        facts = [interpreted?, KERNELS.compiling?]
        first = step.to_binary
        step until KERNELS.compiling?
        facts << KERNELS.compiling?
        finish
        p facts << interpreted? << (step.to_binary == first)
      RUBY
      assert_equal "[false, false]\n", with_cache(cache, "warm; p [KERNELS.compiling?, interpreted?]")
    end
  end

  def test_all_but_map_works_without_nvrtc
    out = in_process("#{PRELUDE}#{<<~RUBY}", env: { "SGC_NVRTC" => "/nowhere", "SGC_CUBLAS" => "none" })
      warm
      a = DeviceArray[[3, 1], [2, 2]]
      a[DeviceArray[1], true] += 3
      p interpreted?, a.sum, a.dot(a).to_a, a.sort.to_a, a.cumsum.to_a, a.flatten.bincount.to_a, a.cbrt.argmin,
        (DeviceArray.rand(99) < 1).all?
      begin
        a.map("x")
      rescue CUStandardError => e
        puts e.message[/no NVRTC/]
      end
    RUBY
    assert_equal <<~TEXT, out
      true
      14
      [[14, 8], [40, 30]]
      [[1, 3], [5, 5]]
      [[3, 4], [9, 14]]
      [0, 1, 0, 1, 0, 2]
      1
      true
      no NVRTC
    TEXT
  end

  def test_a_process_ends_cleanly_during_a_compile
    [0, 0.02, 0.1].each do |pause|
      Dir.mktmpdir do |cache|
        program = "%i[erf tanh cbrt asin log1p].each { warm(_1) }; p KERNELS.compiling?; sleep #{pause}"
        assert_equal "true\n", with_cache(cache, program)
      end
    end
  end

  def test_the_heavy_programs_at_the_end_of_a_script_are_compiled_for_its_next_run
    gpu_only "the CPU device would take minutes"
    Dir.mktmpdir do |cache|
      heavy = "Y = DeviceArray.zeros(2**26, dtype: :float32); heavy = -> { (Y * 2 + 1).evaluate }"
      light = "%i[erf tanh cbrt asin log1p sinh cosh atan exp2 log2].each { warm(_1) }"
      with_cache(cache, "#{heavy}; #{light}; 3.times { heavy.call }")
      assert_equal "false\n", with_cache(cache, "#{heavy}; p SGC.profile(&heavy).launches[0].source.start_with?('v0')")
    end
  end

  def test_a_child_forked_during_a_compile_compiles_for_itself
    cpu_only "a child cannot use its parent's GPU"
    Dir.mktmpdir do |cache|
      assert_equal "true\n[]\ntrue\n[]\n", with_cache(cache, <<~RUBY)
        $stdout.sync = true
        names = %i[erf tanh cbrt asin log1p sinh cosh atan exp2 log2]
        names.each { warm(_1) }
        p KERNELS.compiling?
        settle = -> { names.each { step(_1) } && finish || p(names.select { interpreted?(_1) }) }
        Process.wait(fork { settle.call })
        p $?.success?
        settle.call
      RUBY
    end
  end

  def test_a_wrong_choice_of_kernels_is_named
    _, err, = run_ruby("-e", "#{PRELUDE}step", env: { "SGC_ARRAY_KERNELS" => "fast" })
    assert_match(/SGC_ARRAY_KERNELS must be soonest, interpreted or compiled, not "fast" \(ArgumentError\)/, err)
  end

  private

  def with_cache(cache, program)
    in_process("#{PRELUDE}#{program}", env: { "SGC_CACHE_DIR" => cache, "SGC_ARRAY_KERNELS" => nil })
  end
end
