# frozen_string_literal: true

require "memory/buffer"
require "madison/rows"
require "madison/stand_ins"

module Madison
  # A matrix as the original API sees it: `count` rows of `dimension` slots, each with a key and a value.
  #
  # Rows are kept as lists of pairs until someone asks for the padded buffers, which from then on are the truth.
  #
  # @api private
  class Slots
    attr_reader :type, :count, :dimension, :filled

    # A view of any object that has the original's four readers.
    def self.over(matrix)
      new(:float, matrix.count, matrix.vectors_dimension).tap { _1.adopt(matrix.keys, matrix.values) }
    end

    # @param source [#[]] gives the `[key, value]` pairs of each of the first `filled` rows
    def initialize(type, count, dimension, source: [], filled: 0)
      @type = type
      @count = count
      @dimension = dimension
      @source = source
      @filled = filled
      @literals = {} # the slots given an Integer key that could be mistaken for a stand-in
    end

    def initialize_copy(_original)
      @source, @keys, @values, @literals = [@source, @keys, @values, @literals].map(&:dup)
    end

    def size = count * dimension
    def summary = "#{count}x#{dimension} @last_id=#{filled}"
    def padded? = @source.nil?
    def keys = pad && @keys
    def values = pad && @values

    def adopt(keys, values)
      @literals = {} unless keys.equal?(@keys)
      @keys = checked(keys, "keys")
      @values = checked(values, "values")
      @source = nil
    end

    def append(pairs)
      raise "the matrix is full: it has room for #{count} vectors" if filled == count

      pairs = as_stored(pairs)
      padded? ? store(filled, pairs) : @source << pairs
      @filled += 1
    end

    # The `[key, value]` pairs of row `i`, with the keys as they were given.
    def row(i)
      return i < filled ? @source[i] : [] unless padded?

      (i * dimension...(i + 1) * dimension).filter_map do |slot|
        value = @values[slot]
        [key_at(slot), value] unless value.zero?
      end
    end

    # What the slots hold now, as {Rows}, which are made again only after a change.
    def current
      state = padded? ? [@keys.to_binary.hash, @values.to_binary.hash, @values.class, filled] : filled
      @derived = [state, Rows.from_vectors(Array.new(count) { row(_1) })] unless @derived&.first == state
      @derived.last
    end

    private

    def pad
      return true if padded?

      @keys = SGC::Memory::Buffer.new(:int, size)
      @values = SGC::Memory::Buffer.new(type, size)
      filled.times { store(_1, @source[_1]) }
      @source = nil
      true
    end

    def store(i, pairs)
      pairs.each.with_index(i * dimension) do |(key, value), slot|
        @keys[slot] = StandIns.number_for(key)
        @values[slot] = value
        @literals[slot] = key if key.is_a?(Integer) && StandIns::RANGE.cover?(key)
      end
    end

    def key_at(slot)
      number = @keys[slot]
      @literals[slot] == number ? number : StandIns.key_for(number)
    end

    # Rounds the values as a buffer will, and refuses a bad one before anything is changed.
    def as_stored(pairs)
      cell = SGC::Memory::Buffer.new(type, 1)
      pairs.map do |key, value|
        raise TypeError, "#{value.inspect} is not a number" unless value.is_a?(Numeric)
        raise ArgumentError, "#{value} is not finite" unless value.finite?

        cell[0] = value
        cell[0].finite? ? [key, cell[0]] : raise(RangeError, "#{value} is too large for a 32-bit float")
      rescue TypeError, ArgumentError, RangeError => e
        raise e.class, "row #{filled}, key #{key.inspect}: #{e.message}", cause: nil
      end
    end

    def checked(buffer, name)
      raise TypeError, "#{name} must be a Buffer, not #{buffer.class}" unless buffer.is_a?(SGC::Memory::IBuffer)
      raise ArgumentError, "#{name} needs #{size} elements, and the buffer has #{buffer.size}" if buffer.size < size

      buffer
    end
  end
  private_constant :Slots
end
