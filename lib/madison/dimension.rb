# frozen_string_literal: true

module Madison
  # A live view of one slot of a {Matrix}: it reads and writes the matrix's `keys` and `values`.
  #
  # @example
  #   slot = matrix.dimensions(0, 1)
  #   slot.value *= 2
  class Dimension
    # @return [Integer] the row
    attr_accessor :i

    # @return [Integer] the place in the row
    attr_accessor :j

    # @param matrix [Matrix]
    # @param i [Integer] the row
    # @param j [Integer] the place in the row
    # @raise [IndexError] if the matrix has no such slot
    def initialize(matrix, i, j)
      @matrix = matrix
      @i = i
      @j = j
      index
    end

    # @return [Integer] the 32-bit number that stands for the slot's key
    def key = matrix.keys[index]

    # @param number [Integer] an Integer key, or the {#key} of another slot
    def key=(number)
      matrix.keys[index] = number
    end

    # @return [Numeric]
    def value = matrix.values[index]

    # @param number [Numeric]
    def value=(number)
      matrix.values[index] = number
    end

    # @return [String] such as `#<Madison::Dimension (0, 1) 7 => 0.5>`
    def inspect
      "#<#{self.class} (#{i}, #{j}) #{key} => #{value}>"
    rescue IndexError, TypeError
      "#<#{self.class} #{place} outside the matrix>"
    end

    private

    def matrix
      return @matrix if %i[count vectors_dimension keys values].all? { @matrix.respond_to?(_1) }

      raise TypeError, "a Dimension needs a Matrix, not #{@matrix.class}; use Matrix#dimensions"
    end

    # Anything may have been assigned to `i` and `j`, even this object.
    def place = "(#{[i, j].map { |number| number.is_a?(Numeric) ? number : number.class }.join(", ")})"

    def index
      raise TypeError, "a slot is two Integers, not #{place}" unless [i, j].all?(Integer)

      count = matrix.count
      dimension = matrix.vectors_dimension
      return (i * dimension) + j if i.between?(0, count - 1) && j.between?(0, dimension - 1)

      raise IndexError, "there is no slot #{place} in #{count} rows of #{dimension}"
    end
  end
end
