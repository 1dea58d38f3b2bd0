# frozen_string_literal: true

module SGC
  # The parent of every enum. A member is both a constant and a Symbol.
  #
  #   CULimit::STACK_SIZE   # => 0
  #   CULimit[:STACK_SIZE]  # => 0
  #   CULimit[0]            # => :STACK_SIZE
  #
  # Programs loop over an enum's `constants`, so this class must hold none.
  class Enum
    class << self
      # Translates between a member's Symbol and its number. Of several names for one number, the last is given.
      #
      # @param key [Symbol, Integer]
      # @return [Integer, Symbol, nil] nil if there is no such member
      def [](key) = @numbers[key] || @names[key]

      # @return [Array<Symbol>] every member, synonyms included
      def symbols = @symbols.dup

      # Combines flags, checking each.
      #
      # @param flags [Array<Symbol, Integer, Array>]
      # @return [Integer] their bitwise or
      # @raise [ArgumentError] without arguments, or for a name or bit that is not in this enum
      def value(*flags)
        raise ArgumentError, "#{label}.value needs at least one flag" if flags.empty?

        flags.flatten.reduce(0) do |bits, flag|
          known = Symbol === flag || (Integer === flag && flag.nobits?(~@mask))
          raise ArgumentError, unknown(flag) unless known

          bits | number(flag)
        end
      end

      # The number that an argument stands for. Integers are not checked, so that members newer than this enum work.
      #
      # @param member [Symbol, Integer, Array] an Array is combined by bitwise or
      # @return [Integer]
      # @raise [ArgumentError] for an unknown Symbol
      # @raise [TypeError] for any other kind of value
      def number(member)
        case member
        when Integer then member
        when Symbol then @numbers[member] || raise(ArgumentError, unknown(member))
        when Array then member.flatten.reduce(0) { |bits, flag| bits | number(flag) }
        else raise TypeError, "expected a #{label} as a Symbol or an Integer, got #{member.inspect}"
        end
      end

      private :new

      private

      def members(**numbers)
        numbers.each { |symbol, number| const_set(symbol, number) }
        @symbols = numbers.keys.freeze
        @numbers = numbers.dup
        @names = numbers.invert.freeze
        @mask = numbers.values.reduce(:|)
      end

      def sequence(*symbols, from: 0) = members(**symbols.each.with_index(from).to_h)

      # Other spellings, which are accepted but never given back.
      def spellings(**members) = members.each { |spelling, symbol| @numbers[spelling] = @numbers.fetch(symbol) }

      def label = name.split("::").last

      def unknown(member) = "#{member.inspect} is not a #{label}; the members are #{@symbols.join(", ")}"
    end
  end
  private_constant :Enum
end
