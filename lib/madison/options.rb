# frozen_string_literal: true

require "madison/native"

module Madison
  # Checks the keywords that Matrix's methods share, and puts them in the form that the native code takes.
  #
  # @api private
  module Options
    METRICS = %i[cosine dot sqrt_dot].freeze
    ENGINES = %i[native cuda].freeze
    MEMORY = 1 << 30
    LARGEST = (1 << 62) - 1

    module_function

    def choice(name, value, choices)
      return value if choices.include?(value)

      raise ArgumentError, "#{name} must be one of #{choices.map(&:inspect).join(", ")}, not #{value.inspect}"
    end

    def metric(metric) = METRICS.index(choice(:metric, metric, METRICS))

    def cuda?(engine) = engine.nil? ? Native::MadisonSearch.gpu? : choice(:engine, engine, ENGINES) == :cuda

    def memory(bytes) = bytes.nil? ? MEMORY : integer(:memory, bytes, 1)

    def integer(name, value, least)
      raise TypeError, "#{name} must be an Integer, not #{value.inspect}" unless value.is_a?(Integer)
      raise ArgumentError, "#{name} must be at least #{least}, not #{value}" if value < least

      [value, LARGEST].min
    end

    def min_score(score)
      raise TypeError, "min_score must be a number, not #{score.inspect}" unless score.is_a?(Numeric) && score.real?
      return score.to_f if score.positive? && score <= Float::MAX

      raise ArgumentError, "min_score must be positive and finite, not #{score}"
    end

    # The first row and the one past the last. As with Array#[], an end beyond the rows is taken to be theirs.
    def rows(range, count)
      return [0, count] if range.nil?
      unless range.is_a?(Range) && [range.begin, range.end].compact.all?(Integer)
        raise TypeError, "rows must be a Range of Integers, not #{range.inspect}"
      end

      first = from_start(range.begin || 0, count)
      raise IndexError, "rows #{range.inspect} begin outside a matrix of #{count}" unless first.between?(0, count)
      return [first, count] unless range.end

      [first, (from_start(range.end, count) + (range.exclude_end? ? 0 : 1)).clamp(first, count)]
    end

    def from_start(index, count) = index.negative? ? index + count : index
  end
  private_constant :Options
end
