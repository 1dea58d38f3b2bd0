# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      class << self
        # Uniform random integers from `low` up to, but not including, `high`. `seed:` and `fresh:` are as for {rand}.
        #
        # @param dtype [Symbol, nil] int32 if nil, or 64 bits if the bounds need them
        # @return [DeviceArray]
        def rand_int(*shape, high:, low: 0, dtype: nil, seed: nil, fresh: false, managed: false)
          ends = [Arguments.integer(low, "low"), Arguments.integer(high, "high") - 1]
          integers = rand(*shape, low:, high:, dtype: HostData.infer(ends), seed:, fresh:)
          Arrays.pack(ends, dtype) if dtype
          placed(cast(integers, dtype:), managed)
        end

        # @param items [Integer, DeviceArray, Array] a count, or an array whose first axis is shuffled
        # @return [DeviceArray] the numbers below the count, or a copy of the array, in random order
        def permutation(items, seed: nil, fresh: false)
          sampling(items) { |count, near| random_keys(near, count, [seed, fresh]).argsort }
        end

        # A random sample, as `numpy.random.choice` draws it.
        #
        # @param items [Integer, DeviceArray, Array] as for {permutation}
        # @param shape [Integer, Array<Integer>, nil] of the sample, if `size:` does not give it; nil draws one item
        # @param replace [Boolean] whether an item can be drawn again
        # @param p [DeviceArray, Array, nil] the weight of each item; they need not add up to 1
        # @return [DeviceArray, Numeric, Boolean] an element if that is what one item is, which waits
        def choice(items, shape = nil, size: shape, replace: true, p: nil, seed: nil, fresh: false)
          lengths = [*size].map { |length| Arguments.count(length, "a length") }
          wanted = lengths.reduce(1, :*)
          sample = sampling(items) do |count, near|
            weights = p && checked_weights(Arguments.array(p, near:), count)
            check_supply(wanted, count, weights, replace)
            drawn_places(near, [count, wanted], weights, replace, [seed, fresh]).reshape(lengths)
          end
          size.nil? && sample.ndim.zero? ? sample.item : sample
        end

        private

        # The block gives positions among so many items.
        def sampling(items)
          return yield(Arguments.count(items, "the count"), nil) if items.is_a?(Numeric)

          array = Arguments.array(items)
          raise ArgumentError, "there is no axis to draw along in the shape []" if array.ndim.zero?

          array.take(yield(array.shape.first, array), axis: 0)
        end

        def random_keys(near, count, source) = Generator.uniform(near, [count], :uint64, [0, 2**64], source)

        # A graph cannot wait to see whether weights are usable.
        def checked_weights(weights, count)
          unless weights.shape == [count]
            raise ArgumentError, "p has the shape #{weights.shape}, and there are #{count} items"
          end
          return weights.cast(:float64) if Arrays.capturing? || ((weights >= 0) & weights.isfinite).all?

          raise ArgumentError, "the weights in p must be finite, and not negative"
        end

        def check_supply(wanted, count, weights, replace)
          supply = weights && !Arrays.capturing? ? weights.count_true : count
          return if wanted <= supply || (replace && supply.positive?)

          manner = " without replacement" unless replace
          raise ArgumentError, "cannot draw #{wanted} from #{supply} possible items#{manner}"
        end

        def drawn_places(near, (count, wanted), weights, replace, source)
          return Arrays.empty(near, [0], :int32, false) if wanted.zero?
          return weighted_places(weights, wanted, replace, source) if weights
          return random_keys(near, count, source).top_k(wanted).last unless replace

          Generator.uniform(near, [wanted], HostData.infer([count]), [0, count], source)
        end

        # Without replacement, each item waits an exponential time, and the first to come are taken.
        def weighted_places(weights, wanted, replace, source)
          shares = Generator.uniform(weights, replace ? [wanted] : weights.shape, :float64, [0, 1], source)
          return ((-shares).log1p / weights).top_k(wanted).last unless replace

          ends = weights.cumsum
          ends.searchsorted(shares * ends[-1..], side: :right).clip(nil, weights.size - 1)
        end
      end
    end
  end
end
