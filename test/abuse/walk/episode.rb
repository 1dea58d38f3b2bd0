# frozen_string_literal: true

module Walk
  # A run of calls that starts from a fresh device, and that its seed alone decides, but for the turns of its threads.
  class Episode
    include SGC::CU

    # A refusal that tells the caller what was wrong. Anything else, such as NoMethodError, is a finding.
    CLEAR = [CUStandardError, SGC::Cuda::Error::CudaStandardError, Madison::Error, SGC::KernelError,
             ArgumentError, TypeError, RangeError,
             IndexError, RuntimeError, NotImplementedError, NoMemoryError, SystemCallError, EncodingError,
             ZeroDivisionError, LocalJumpError].freeze

    # Their blocks run once, so further calls are made inside them.
    NESTING = %i[use capture create measure range].freeze

    # @param report [Report]
    def initialize(seed, catalogue, report)
      @seed = seed
      @rng = Random.new(seed)
      @catalogue = catalogue
      @report = report
      @stock = Stock.new(Random.new(seed + 1))
      @contexts = []
    end

    def run(calls, deadline)
      @left = calls
      walkers = Array.new((@seed % 3).zero? ? 3 : 1) { Arguments.new(Random.new(@rng.seed + 2 + _1), @stock) }
      threads = walkers.map { |mine| Thread.new { step(mine, 0) while @left.positive? && Time.now < deadline } }
      threads.each(&:join)
      finish
    end

    private

    def finish
      @contexts.each { |context| context.destroy if context.alive? }
      CUDevice.count.times { |index| CUDevice.get(index).reset }
      Thread.new { check_that_it_still_works }.join
    end

    def step(arguments, depth)
      call = prepare(arguments) or return
      @left -= 1
      @report.begin_call(@seed, call)
      result = disturbed { call.perform(&block_for(call, arguments, depth)) }
      @contexts << result.dup if call.entry.name == :create && CUContext === result
      @stock.keep(result) unless call.unsafe_result?
      @report.succeeded(call)
    rescue CULaunchFailedError, SGC::Cuda::Error::CudaLaunchFailureError => e
      # On a GPU the walk's own kernels cannot fault.
      @report.fault(@seed, e) if SGC.gpu?
    rescue *CLEAR
      nil
    rescue LoadError => e
      @report.finding(@seed, call, e) unless %w[ffi fiddle numo/narray].include?(e.path)
    rescue StandardError, ScriptError, SystemStackError => e
      @report.finding(@seed, call, e)
    end

    def prepare(arguments)
      entry = @catalogue.draw(@rng)
      @report.note(@seed, "making the arguments of #{entry}")
      call = Call.new(entry, entry.singleton ? entry.owner : @stock.take(entry.owner), *arguments.for(entry))
      call unless call.left_out?
    rescue *CLEAR
      # A recipe fails in a context that another thread destroyed, or inside a capture.
      CUContext.current = nil
      @left -= 1 if @rng.rand(100).zero?
      nil
    end

    def block_for(call, arguments, depth)
      return if @rng.rand(8).zero?
      return proc {} unless depth < 2 && NESTING.include?(call.entry.name)

      proc { 3.times { step(arguments, depth + 1) } } unless call.entry.name == :create && @rng.rand(2).zero?
    end

    def disturbed
      case @rng.rand(2000)
      when 0 then GC.compact if GC.respond_to?(:compact)
      when 1 then GC.start
      when 2 then GC.stress = 1
      when 3..200 then Thread.pass
      end
      yield
    ensure
      GC.stress = false
    end

    def check_that_it_still_works
      @report.note(@seed, "the check after the episode")
      values = Array.new(50) { @rng.rand(1000) }
      sum = (DeviceArray.from(values, dtype: :int32) * 2).sum
      raise "a sum came out as #{sum}, not #{values.sum * 2}" unless sum == values.sum * 2
    rescue StandardError => e
      @report.finding(@seed, "the check after the episode", e)
    end
  end
end
