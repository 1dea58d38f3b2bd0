# frozen_string_literal: true

require "madison/comparable"
require "madison/dimension"
require "madison/slots"

module Madison
  # The methods that {Matrix} had in 2010: a fixed number of rows with a fixed number of slots, filled by {#<<}.
  #
  # They work on every matrix, and the newer queries see what they change. A matrix that they have touched
  # takes its rows from their slots.
  module Original
    # Makes room for `count` vectors. It does not touch the GPU, and takes memory only as vectors are added.
    #
    # @param type [Symbol] how values are stored: `:float`, `:int` or `:long`
    # @param count [Integer] the number of rows
    # @param vectors_dimension [Integer] the most entries in a row
    # @raise [RuntimeError] for another type
    def initialize(type, count, vectors_dimension)
      super()
      SGC::Memory::Buffer.new(type, 1) # raises for a type that buffers lack
      { count:, vectors_dimension: }.each do |name, number|
        raise TypeError, "#{name} must be an Integer, not #{number.inspect}" unless number.is_a?(Integer)
        raise ArgumentError, "#{name} must be from 0 to 2**31 - 1, not #{number}" unless (0...(2**31)).cover?(number)
      end
      @source = @slots = Slots.new(type, count, vectors_dimension)
    end

    # @return [Integer] the slots in a row; the longest row's length, for a matrix made from texts or vectors
    def vectors_dimension = slots.dimension

    # @return [Integer] {Matrix#count} × {#vectors_dimension}
    def size = slots.size

    # The key of every slot: slot `j` of row `i` is element `i * vectors_dimension + j`. An Integer key that fits in
    # 32 bits stands for itself, and any other key has a number of its own. Writing to the buffer changes the matrix.
    #
    # @return [SGC::Memory::Buffer] {#size} elements of `:int`
    def keys = lasting_slots.keys

    # The value of every slot, laid out as {#keys} is. Writing to the buffer changes the matrix.
    #
    # @return [SGC::Memory::Buffer] {#size} elements of the matrix's type
    def values = lasting_slots.values

    # @param buffer [SGC::Memory::Buffer] at least {#size} Integers, which the matrix uses from now on
    def keys=(buffer)
      lasting_slots.adopt(buffer, values)
    end

    # @param buffer [SGC::Memory::Buffer] at least {#size} numbers, which the matrix uses from now on
    def values=(buffer)
      lasting_slots.adopt(keys, buffer)
    end

    # Fills the next row with the first {#vectors_dimension} pairs of a vector, and drops the rest.
    #
    # @param vector [Hash{Object => Numeric}]
    # @return [self]
    # @raise [RuntimeError] if every row is filled
    # @raise [TypeError, ArgumentError, RangeError] for a value that is no number, is not finite, or does not fit
    def <<(vector)
      raise FrozenError.new("can't modify frozen #{self.class}", receiver: self) if frozen?

      pairs = Hash.try_convert(vector) or raise TypeError, "a vector is a Hash of key to number, not #{vector.class}"
      slots.append(pairs.first(vectors_dimension))
      self
    end

    # @param i [Integer] the row
    # @param j [Integer] the place in the row
    # @return [Dimension] a live view of that slot, the same object each time
    # @raise [IndexError] if there is no such slot
    def dimensions(i, j)
      (@dimensions ||= {})[[i, j]] ||= Dimension.new(self, i, j)
    end

    private

    def initialize_copy(original)
      super
      @source = @slots = @slots.dup if @slots
      @dimensions = nil
    end

    def slots
      return @slots if @slots

      rows = current_rows
      Slots.new(:float, rows.count, rows.longest, source: rows.method(:row), filled: rows.count)
    end

    def lasting_slots = @slots || (@source = @slots = slots)

    # Only a dimension that the user chose has to agree with another's.
    def fixed_dimension = (vectors_dimension unless @rows)
  end
end
