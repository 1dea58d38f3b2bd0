# frozen_string_literal: true

module SGC
  module Numo
    # The process's stream of random arrays.
    # @api private
    module Draws
      @seed = @count = 0

      def self.restart(seed)
        @seed = seed.to_int % (2**64)
        @count = 0
      end

      # Normal numbers have a mean and a deviation, and uniform ones two bounds.
      def self.next(shape, dtype, is_normal, first, second)
        draw = [@seed, (@count += 1) - 1, false]
        Arrays.random(Roam.positions(shape), shape, dtype, [is_normal, first, second], draw)
      end
    end
    private_constant :Draws

    class NArray
      class << self
        def zeros(*shape) = new(*shape)
        def ones(*shape) = new(*shape).fill(1)

        def eye(size)
          all = Roam.positions([size, size])
          cast(Roam.adopt(Arrays.apply(:eq, Arrays.positions(all, [size, 1]), Arrays.positions(all, [size]))))
        end

        def linspace(first, last, count = 100)
          new(count).seq(first, count > 1 ? (last - first).fdiv(count - 1) : 0)
        end

        def logspace(first, last, count = 50, base = 10)
          new(count).logseq(first, count > 1 ? (last - first).fdiv(count - 1) : 0, base)
        end

        def new_like(data) = (equal?(NArray) ? array_type(data) : self).new(array_shape(data))

        # Restarts the random numbers, which are otherwise the same in every run.
        def srand(seed = Random.new_seed)
          Draws.restart(seed)
          nil
        end
      end

      # @param shape [Array<Integer>] the lengths, one by one or in an Array. The elements start as 0
      def initialize(*shape)
        super()
        raise TypeError, "NArray has no type of element; use a class such as Numo::DFloat" if instance_of?(NArray)

        Roam.assume(self, Roam.constant(lengths_in(shape), self.class::DTYPE, 0))
      end

      def new_narray = self.class.new(shape)
      def new_zeros = new_narray
      def new_ones = new_fill(1)
      def new_fill(value) = new_narray.fill(value)

      def fill(value)
        self[false] = Casting.number(type, value)
        self
      end

      private

      def lengths_in(arguments)
        lengths = arguments.size == 1 && arguments.first.is_a?(Array) ? arguments.first : arguments
        lengths.map { |length| length.is_a?(Float) ? length.to_i : length }
      end
    end
  end
end
