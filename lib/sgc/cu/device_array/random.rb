# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # The process's stream of random arrays: a seed, and the number of arrays drawn since it was set.
      # @api private
      module Generator
        Stream = Struct.new(:seed, :draws, :pid)

        class << self
          def reseed(seed)
            previous = stream.seed
            @stream = Stream.new(checked(seed), 0)
            previous
          end

          # `source` is a seed or nil, and whether each replay of a graph draws afresh.
          def uniform(near, shape, dtype, (low, high), source)
            dtype = Arguments.dtype(dtype)
            return complex(uniform(near, [*shape, 2], PARTS[dtype], [low, high], source)) if PARTS.key?(dtype)
            return draw(near, shape, dtype, [false, 0, 1], source) if dtype == :bool

            float = FLOATS.include?(dtype)
            raise ArgumentError, "random numbers of #{dtype.inspect} need an upper bound" unless high || float

            bounds = [Arguments.number(low, "low"), Arguments.number(high || 1, "high")]
            draw(near, shape, dtype, [false, *(float ? float_bounds(*bounds) : integer_bounds(*bounds))], source)
          end

          def normal(near, shape, dtype, (mean, deviation), source)
            dtype = Arguments.dtype(dtype)
            return complex(normal(near, [*shape, 2], PARTS[dtype], [0, deviation], source)) + mean if PARTS.key?(dtype)

            draw(near, shape, dtype, [true, Arguments.number(mean, "mu"), Arguments.number(deviation, "sigma")], source)
          end

          # A launch takes the place of one array in the stream.
          def kernel_seed = Random.new((stream.seed << 64) + (stream.draws += 1)).rand(2**64)

          private

          def complex(pairs) = Arrays.complex(pairs[false, 0], pairs[false, 1])

          # A stream that nobody seeded starts afresh in a forked child.
          def stream
            @stream = nil if @stream&.pid && @stream.pid != Process.pid
            @stream ||= Stream.new(Random.new.rand(2**64), 0, Process.pid)
          end

          def checked(seed)
            raise TypeError, "a seed is an Integer, not #{seed.inspect}" unless seed.is_a?(Integer)

            seed % (2**64)
          end

          def float_bounds(low, high)
            return [low, high] if low < high && low.finite? && high.finite?

            raise ArgumentError, "there are no random numbers from #{low} up to #{high}"
          end

          def integer_bounds(low, high) = float_bounds(low, high).then { [low.ceil, [high.ceil - 1, low.ceil].max] }

          def draw(near, shape, dtype, distribution, (seed, fresh))
            source = seed.nil? ? stream : Stream.new(checked(seed), 0)
            Arrays.random(near, shape, dtype, distribution, [source.seed, (source.draws += 1) - 1, fresh])
          end
        end
      end
      private_constant :Generator

      class << self
        # Restarts the stream of random arrays. A seed gives the same numbers on every device.
        #
        # @param seed [Integer] its low 64 bits count
        # @return [Integer] the previous seed
        def srand(seed = Random.new_seed) = Generator.reseed(seed)

        # Uniform random numbers from `low` up to, but not including, `high`.
        #
        # @param high [Numeric, nil] 1 if nil; an integer dtype needs it
        # @param seed [Integer, nil] gives the array that would follow `srand(seed)`, and leaves the stream alone
        # @param fresh [Boolean] inside {CUGraph.capture}, whether each replay draws other numbers
        # @return [DeviceArray]
        def rand(*shape, low: 0, high: nil, dtype: :float64, seed: nil, fresh: false, managed: false)
          placed(Generator.uniform(nil, Arguments.shape(shape), dtype, [low, high], [seed, fresh]), managed)
        end

        # Normal random numbers with the mean `mu` and the standard deviation `sigma`.
        #
        # @param seed [Integer, nil] as for {rand}
        # @param fresh [Boolean] as for {rand}
        # @return [DeviceArray]
        def rand_norm(*shape, mu: 0, sigma: 1, dtype: :float64, seed: nil, fresh: false, managed: false)
          placed(Generator.normal(nil, Arguments.shape(shape), dtype, [mu, sigma], [seed, fresh]), managed)
        end

        private

        def kernel_seed = Generator.kernel_seed
      end

      # Overwrites the elements with uniform random numbers: `rand`, `rand(high)` or `rand(low, high)`.
      #
      # @return [self]
      def rand(first = nil, second = nil, seed: nil, fresh: false)
        store(Generator.uniform(self, shape, dtype, second ? [first, second] : [0, first], [seed, fresh]))
      end

      # Overwrites the elements with normal random numbers.
      #
      # @return [self]
      def rand_norm(mu = 0, sigma = 1, seed: nil, fresh: false)
        store(Generator.normal(self, shape, dtype, [mu, sigma], [seed, fresh]))
      end
    end
  end
end
