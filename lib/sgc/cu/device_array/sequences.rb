# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # Arrays computed from their elements' positions, which take no memory until they are needed.
      # @api private
      module Sequences
        module_function

        def seq(near, shape, dtype, start, step)
          start = Arguments.number(start, "start")
          step = Arguments.number(step, "step")
          positions = Arrays.positions(near, shape)
          exact = start.is_a?(Integer) && step.is_a?(Integer) && !FLOATS.include?(Arguments.dtype(dtype))
          steps = exact ? positions * step : positions * step.to_f
          ((exact && start.bit_length > 63 ? steps.cast(:uint64) : steps) + start).cast(dtype)
        end

        def eye(near, rows, columns, dtype, offset)
          raise TypeError, "the offset must be an Integer, not #{offset.inspect}" unless offset.is_a?(Integer)

          (Arrays.positions(near, [rows, 1]) + offset).eq(Arrays.positions(near, [columns])).cast(dtype)
        end
      end
      private_constant :Sequences

      class << self
        # @return [DeviceArray] `start`, `start + step` and so on, in row-major order
        def seq(*shape, start: 0, step: 1, dtype: :float64, managed: false)
          placed(Sequences.seq(nil, Arguments.shape(shape), dtype, start, step), managed)
        end

        # @return [DeviceArray] `count` evenly spaced numbers, from `first` to exactly `last`
        def linspace(first, last, count = 100, dtype: :float64, managed: false)
          first = Arguments.number(first, "first").to_f
          last = Arguments.number(last, "last").to_f
          positions = Arrays.positions(nil, [count])
          gaps = [positions.size - 1, 1].max
          placed(where(positions.eq(gaps), last, (positions * ((last - first) / gaps)) + first).cast(dtype), managed)
        end

        # @param offset [Integer] how far to the right of the main diagonal the ones lie
        # @return [DeviceArray] a matrix with 1 on a diagonal and 0 elsewhere
        def eye(rows, columns = rows, offset: 0, dtype: :float64, managed: false)
          placed(Sequences.eye(nil, rows, columns, dtype, offset), managed)
        end
      end

      # Overwrites the elements with `start`, `start + step` and so on, in row-major order.
      #
      # @return [self]
      def seq(start = 0, step = 1) = store(Sequences.seq(self, shape, dtype, start, step))

      # Overwrites each matrix in the last two axes with 1 on a diagonal and 0 elsewhere.
      #
      # @return [self]
      def eye(offset: 0)
        raise ArgumentError, "eye needs two axes or more, not the shape #{shape}" if ndim < 2

        store(Sequences.eye(self, *shape.last(2), dtype, offset))
      end
    end
  end
end
