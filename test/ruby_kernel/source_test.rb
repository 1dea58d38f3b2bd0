# frozen_string_literal: true

require_relative "kernel_helper"

class KernelSourceTest < RubyKernelTest
  SCALE = 3
  RUN = "x = SGC::CU::DeviceArray.zeros(1, dtype: :int32); k.call(x, block: 1); puts \"got \#{x[0]}\""

  def test_several_blocks_on_one_line_and_every_way_to_write_one
    # rubocop:disable Naming/AsciiIdentifiers, Style/Lambda
    é = 5
    kernels = [SGC.kernel { |x| x[0] = 1 }, SGC.kernel { _1[0] = 2 }, SGC.kernel(&->(x) { x[0] = 3 }),
               SGC.kernel(&lambda { |x, n = 4| x[0] = n }), SGC.kernel { |x| x[0] = é },
               SGC.kernel(&-> { _1[0] = 6 })]
    # rubocop:enable Naming/AsciiIdentifiers, Style/Lambda
    assert_equal [*1..6], kernels.map { first_of(_1) }
  end

  def test_strings
    n = 2
    codes = ["|x| x[0] = n", "{ |x| x[0] = n }", "do |x|\n x[0] = n # two\nend", "->(x) { x[0] = n }",
             "proc { _1[0] = n }", "_1[0] = n # two"]
    assert_equal [n], codes.map { first_of(SGC.kernel(_1, binding:)) }.uniq
    assert_equal 9, first_of(SGC.kernel("def fill(x)\n x[0] = Math::PI.floor**2\nend"))
    assert_raises_with(SGC::KernelError, /no variable or method `n`/) { first_of(SGC.kernel(codes.first)) }
  end

  def test_captures_are_read_at_each_launch
    @offset = 10
    step = 1
    weights = [1, 2]
    table = array([100, 200], :int64)
    plus = ->(a) { a + step }
    kernel = SGC.kernel { |x| x[0] = plus.(@offset) + SCALE + weights.sum + table[-1] }
    assert_equal 217, first_of(kernel)
    @offset = 20
    step = 0.5
    weights << 4
    assert_equal 230, first_of(kernel)
  end

  def test_a_variable_named_like_one_outside_is_the_kernels_own
    i = 99
    kernel = SGC.kernel do |x|
      i = thread_index
      later = 4
      x[i] = later
    end
    later = 7
    assert_equal [4, 99, 7], [first_of(kernel), i, later]
  end

  def test_a_one_liner
    assert_equal "got 6\n", in_process("require 'rubycu'\nn = 6\nk = SGC.kernel do |x|\n x[0] = n\nend\n#{RUN}")
    out, = run_ruby("-rrubycu", "-e", "k = SGC.kernel { |x|", "-e", "x[0] = 7 }", "-e#{RUN}")
    assert_equal "got 7\n", out
  end

  def test_irb
    session = "require 'rubycu'\nn = 8\nk = SGC.kernel do |x|\n  x[0] = n\nend\n#{RUN}\n" \
              "k = SGC.kernel { _1[0] = 9 }\n#{RUN}\n"
    out, err, = run_ruby("-rirb", "-e", "IRB.start", "--", "-f", "--noecho", stdin_data: session)
    assert_equal ["got 8", "got 9"], out.scan(/got \d+/), out + err
  end

  def test_files_as_editors_save_them_and_with_coverage
    code = "K = SGC.kernel do |x| # é\n\tx[0] = 5 if true\n\tputs \"\#{x[0]}é\" while false\nend"
    texts = [code, "\uFEFF#{code}", code.gsub("\n", "\r\n"), "\uFEFFK = SGC.kernel { _1[0] = 5 }"]
    texts.product([true, false]) do |text, covers|
      with_file(text) do |path|
        coverage = covers ? "require 'coverage'; Coverage.start(:all)" : ""
        assert_equal "got 5\n", in_process("require 'rubycu'; #{coverage}; load #{path.dump}; k = K; #{RUN}")
      end
    end
  end

  def test_a_file_that_has_changed_or_gone_is_refused
    before = "Thread.current[:block] = proc { |x, y| x[0] = y + 1 }\n"
    [%w[1 2], %w[+ -], ["= y", "= x"], ["x, y", "y, x"], %W[T \nT], [before, ""]].each do |edit|
      with_file(before) do |path|
        load path
        File.write(path, before.sub(*edit))
        assert_raises_with(SGC::KernelError, /has changed since it was loaded/) { SGC.kernel(&Thread.current[:block]) }
      end
    end
    with_file(before) { load _1 }
    assert_raises_with(SGC::KernelError, /cannot be found.*String/) { SGC.kernel(&Thread.current[:block]) }
  end

  def test_the_cuda_c_names_ruby_lines_and_variables
    line = __LINE__ + 1
    saxpy = SGC.kernel do |a, x, y|
      i = thread_index
      y[i] += a * x[i] if i < y.size
    end
    source = saxpy.source(2.0, zeros(3, dtype: :float32), zeros(3, dtype: :float32))
    assert_includes source, "#line #{line + 1} \"#{__FILE__}\"\n  i = "
    assert_includes source, "y[i] = y[i] + a * x[i];"
    assert_equal 1, source.scan(") FAIL(").size
    assert_equal "#<SGC::RubyKernel saxpy #{__FILE__}:#{line}>", saxpy.inspect
  end

  private

  def first_of(kernel) = zeros(1).tap { kernel.call(_1, block: 1) }[0]

  def with_file(text)
    Dir.mktmpdir { |folder| yield File.join(folder, "é kernel.rb").tap { File.binwrite(_1, text) } }
  end
end
