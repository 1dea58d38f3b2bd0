# frozen_string_literal: true

require "sgc/cu/enums"

module SGC
  # The options of one `CUModule#load_data_ex`, and the answers that go back into them.
  # @api private
  class JitOptions
    # Those that the driver is given, with the values that it takes.
    RANGES = { MAX_REGISTERS: 0..255, THREADS_PER_BLOCK: 0..1024, OPTIMIZATION_LEVEL: 0..4, TARGET: 0..0xffffff,
               FALLBACK_STRATEGY: 0..1 }.freeze
    NAMES = { TARGET: CU::CUJitTarget, FALLBACK_STRATEGY: CU::CUJitFallBack }.freeze
    # The original's targets are numbered below this, and no driver knows them.
    OLDEST_TARGET = 30

    def initialize(options)
      raise TypeError, "expected a Hash of options, got #{options.class}" unless options.is_a?(Hash)

      @options = options
      @keys = options.keys.to_h { [CU::CUJitOption[CU::CUJitOption.number(_1)], _1] }
    end

    # Yields each option's number with its value. The block loads the module, and gives its log.
    def reporting
      start = Process.clock_gettime(Process::CLOCK_MONOTONIC, :float_millisecond)
      answer_log(:INFO_LOG_BUFFER, yield(numbers))
      answer_log(:ERROR_LOG_BUFFER, "")
      answer(:WALL_TIME, Process.clock_gettime(Process::CLOCK_MONOTONIC, :float_millisecond) - start)
    rescue CU::CUStandardError => e
      answer_log(:ERROR_LOG_BUFFER, e.message)
      raise
    end

    private

    def given(name) = (@options[@keys[name]] if @keys.key?(name))

    def numbers
      RANGES.filter_map do |name, range|
        value = given(name) or next
        value = NAMES[name].number(value) if NAMES.key?(name)
        unless Integer === value && range.cover?(value)
          raise ArgumentError, "the option #{name} is an Integer in #{range}, not #{value.inspect}"
        end

        [CU::CUJitOption.number(name), value] unless name == :TARGET && value < OLDEST_TARGET
      end
    end

    def answer(name, value)
      @options[@keys[name]] = value if @keys.key?(name) && !@options.frozen?
    end

    def answer_log(name, text)
      limit = given(:"#{name}_SIZE_BYTES")
      text = text.byteslice(0, limit.clamp(0, text.bytesize)).scrub("") if Integer === limit
      String === given(name) && !given(name).frozen? ? given(name).replace(text) : answer(name, text)
    end
  end
  private_constant :JitOptions
end
