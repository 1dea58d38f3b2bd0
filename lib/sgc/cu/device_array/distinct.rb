# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # The distinct elements in ascending order, as `numpy.unique` gives them. All NaNs count as one. It waits.
      #
      # @param return_index [Boolean] adds the row-major position at which each first occurs
      # @param return_inverse [Boolean] adds, in this array's shape, the place of each element among the distinct ones
      # @param return_counts [Boolean] adds how often each occurs, as int64
      # @return [DeviceArray, Array<DeviceArray>] the elements, or those and the additions in this order
      def unique(return_index: false, return_inverse: false, return_counts: false)
        raise TypeError, "unique needs real numbers, not #{dtype}; take `real`, `imag` or `abs` first" if complex?

        distinct = Distinct::Counted.of(self) unless return_index || float?
        distinct ||= Distinct::Sorted.new(self, return_index || return_inverse)
        parts = { values: true, firsts: return_index, inverse: return_inverse, counts: return_counts }
        results = parts.filter_map { |part, wanted| distinct.public_send(part) if wanted }
        results.one? ? results.first : results
      end

      # The two ways to find distinct elements.
      # @api private
      module Distinct
        # By sorting, after which equal elements are neighbours.
        class Sorted
          def initialize(array, with_order)
            @shape = array.shape
            @order = Arrays.sort(array.flatten, true, false) if with_order
            @sorted = with_order ? Arrays.take(array, @order) : Arrays.sort(array.flatten, false, false)
            @is_first = Arrays.empty(array, [array.size], :bool, false)
            mark_firsts unless array.empty?
            @starts = @is_first.where
          end

          def values = Arrays.take(@sorted, @starts)
          def firsts = Arrays.take(@order, @starts)
          def inverse = @order.new_zeros.put_along(@order, @is_first.cumsum - 1).reshape_view(@shape)
          def counts = @starts.cast(:int64).pad([0, 1], value: @sorted.size).diff

          private

          # Only NaN follows NaN.
          def mark_firsts
            earlier = @sorted[0...-1]
            @is_first[0] = true
            @is_first[1..] = @sorted[1..].ne(earlier) & earlier.eq(earlier)
          end
        end

        # By counting, for integers whose range is no longer than their number.
        class Counted
          def self.of(array)
            return if array.empty? || array.dtype == :bool

            least, greatest = array.minmax
            least = 0 if least.positive? && greatest < array.size
            new(array, least) if greatest - least < array.size
          end

          def initialize(array, least)
            @dtype = array.dtype
            @least = least
            @bins = least.zero? ? array : array.cast(wide) - least
            @counts = Arrays.bincount(@bins, 0, nil)
            @present = @counts.where
          end

          def values = (@present.cast(wide) + @least).cast(@dtype)
          def inverse = Arrays.take(@counts.cast(:bool).cumsum - 1, @bins)
          def counts = Arrays.take(@counts, @present).cast(:int64)

          private

          def wide = @dtype == :uint64 ? :uint64 : :int64
        end
      end
      private_constant :Distinct
    end
  end
end
