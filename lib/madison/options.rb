# frozen_string_literal: true

require "sgc/cu"

module Madison
  # Checks the keywords that searches share, and puts them in the form that the native code takes.
  #
  # @api private
  module Options
    METRICS = %i[cosine dot sqrt_dot].freeze
    ENGINES = %i[native cuda].freeze
    TOKENS = %i[words trigrams names].freeze
    LARGEST = (1 << 62) - 1

    module_function

    def choice(name, value, choices)
      return value if choices.include?(value)

      raise ArgumentError, "#{name} must be one of #{choices.map(&:inspect).join(", ")}, not #{value.inspect}"
    end

    def metric(metric) = METRICS.index(choice(:metric, metric, METRICS))

    # Gives nil where the size of the job is to decide.
    def cuda(engine, devices)
      return devices.nil? ? nil : true if engine.nil?
      return true if choice(:engine, engine, ENGINES) == :cuda
      raise ArgumentError, "devices: are for engine: :cuda, not :native; leave out one of the two" unless devices.nil?

      false
    end

    # Their ordinals; none stands for the current device.
    def devices(devices)
      return [] if devices.nil?
      return Array.new(SGC::CU::CUDevice.count) { _1 } if devices == :all

      ordinals = (devices.map { _1.is_a?(SGC::CU::CUDevice) ? _1.to_api : _1 } if devices.is_a?(Enumerable))
      unless ordinals&.all?(Integer)
        raise TypeError, "devices must be :all or a list such as [0, 1], not #{devices.inspect}"
      end
      raise ArgumentError, "devices must name at least one device" if ordinals.empty?

      ordinals.to_a.uniq
    end

    def memory(bytes) = bytes.nil? ? nil : integer(:memory, bytes, 1)

    def optional_min_score(score) = score.nil? ? nil : min_score(score)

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
