# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # What the arguments of `[]` select: a view, and if some are index arrays, row-major positions in that view.
      # @api private
      class Selection
        # Adding this to a position puts it out of range, where nothing is written.
        NOWHERE = -(2**58)

        def self.sequence?(index) = index.is_a?(Range) || index.is_a?(Enumerator::ArithmeticSequence)

        def self.unravel(position, shape)
          shape.reverse.map { |length| (position % length).tap { position /= length } }.reverse
        end

        attr_reader :view

        def initialize(array, indices)
          @array = array
          @lists = {}
          @element = !indices.empty? && indices.all?(Integer)
          if indices.size == 1 && ![false, :new].include?(indices.first)
            select_flat(indices.first)
          else
            select_axes(indices.empty? ? [false] : indices)
          end
        end

        def element? = @element
        def scattered? = !@lists.empty?

        # For writing, all but the last use of a repeated index is sent nowhere, so that the last one wins.
        def positions(writing: false)
          lists = @lists.transform_values { |list, repeats| writing && repeats ? last_uses(list) : list }
          return lists[:flat] if lists.key?(:flat)

          shape = view.shape
          terms = shape.each_with_index.map do |length, axis|
            inner = shape.drop(axis + 1)
            lengths = [lists[axis]&.size || length, *[1] * inner.size]
            (lists[axis]&.reshape(lengths) || Arrays.positions(view, lengths)) * inner.reduce(1, :*)
          end
          terms.reduce(:+)
        end

        private

        # One index counts through all the elements, whatever the shape.
        def select_flat(index)
          @view = @array
          place = "an array of #{@array.size} elements"
          case (pick = pick(index, @array.size, place))
          when Integer then @view = Arrays.slice(@array, Selection.unravel(pick, @array.shape))
          when Array then select_flat_run(*pick)
          else @lists[:flat] = list(index, [@array.shape, [@array.size]], place)
          end
        end

        def select_flat_run(start, count, step)
          if @array.ndim == 1 || @array.contiguous?
            @view = Arrays.slice(@array.ndim == 1 ? @array : @array.flatten, [[start, count, step]])
          else
            @lists[:flat] = [Sequences.seq(@array, [count], :int64, start, step), false]
          end
        end

        def select_axes(indices)
          axis = -1
          picks = expanded(indices).each_with_object([]) do |index, earlier|
            earlier << (index == :new ? nil : axis_pick(index, axis += 1, earlier.grep_v(Integer).size))
          end
          @view = Arrays.slice(@array, picks)
        end

        def axis_pick(index, axis, axis_in_view)
          length = @array.shape[axis]
          place = "axis #{axis} of the shape #{@array.shape}"
          pick = pick(index, length, place)
          return pick if pick

          list, = @lists[axis_in_view] = list(index, [[length]], place)
          raise IndexError, "the indices for #{place} must have one axis, not the shape #{list.shape}" if list.ndim != 1

          [0, length, 1]
        end

        # `false` stands for as many `true` as are missing.
        def expanded(indices)
          rest = indices.index { |index| false.equal?(index) }
          given = indices.size - indices.count { |index| :new.equal?(index) } - (rest ? 1 : 0)
          missing = @array.ndim - given
          return indices if rest.nil? && missing.zero?
          return indices.take(rest) + ([true] * missing) + indices.drop(rest + 1) if rest && missing >= 0

          raise IndexError,
                "#{given} indices for the shape #{@array.shape}; `true` takes a whole axis, `false` the rest"
        end

        # A position, a run as start, count and step, or nil for a list.
        def pick(index, length, place)
          case index
          when Integer then within(index, length, place) % length
          when true then [0, length, 1]
          when Range, Enumerator::ArithmeticSequence then run(index, length, place)
          when Numeric, Symbol, String, nil, false
            raise TypeError,
                  "#{index.inspect} is not an index: use an Integer, a Range, true, an Array or a DeviceArray"
          end
        end

        def within(index, length, place)
          index.between?(-length, length - 1) ? index : raise(IndexError, "index #{index} is outside #{place}")
        end

        def run(range, length, place)
          step = range.is_a?(Range) ? 1 : range.step
          unless [range.begin, range.end, step].compact.all?(Integer)
            raise TypeError, "#{range.inspect} is not a range of Integers"
          end

          edges = step.positive? ? [0, length] : [length - 1, -1]
          start, stop = ends(range, length, step, edges)
          raise IndexError, "#{range.inspect} is outside #{place}" unless [start, stop].all?(Range.new(*edges.minmax))

          count = -(start - stop).div(step)
          count > 1 ? [start, count, step] : [start.clamp(0..), count.clamp(0..), 1]
        end

        # The first position, and the one after the last.
        def ends(range, length, step, edges)
          first, last = [range.begin, range.end].map { |index| index&.negative? ? index + length : index }
          last += step <=> 0 if last && !range.exclude_end?
          [first || edges.first, last || edges.last]
        end

        # Checked positions from an index array or a mask, and whether some may be repeated.
        def list(index, mask_shapes, place)
          length = mask_shapes.last.first
          list = Arguments.array(index, near: @array)
          return [list.cast(:int64), false] if list.empty? && list.dtype != :bool
          return [mask_positions(list, mask_shapes, place), false] if list.dtype == :bool
          raise TypeError, "indices must be integers or bools, not #{list.dtype}" if FLOATS.include?(list.dtype)

          [checked(list, index, length, place), !(index.is_a?(Array) && distinct?(index.flatten, length))]
        end

        def checked(list, index, length, place)
          (index.is_a?(Array) && index.flatten.all?(Integer) ? index.flatten : list).minmax.each do |extreme|
            within(extreme, length, place)
          end
          list = list.cast(:int64)
          DeviceArray.where(list < 0, list + length, list) # rubocop:disable Style/NumericPredicate
        end

        def distinct?(indices, length) = indices.all?(Integer) && indices.map { |index| index % length }.uniq!.nil?

        def mask_positions(mask, shapes, place)
          raise IndexError, "a mask of shape #{mask.shape} does not fit #{place}" unless shapes.include?(mask.shape)

          mask.where.cast(:int64)
        end

        def last_uses(list)
          flat = list.reshape(list.size)
          order = flat.argsort
          sorted = Arrays.take(flat, order)
          Arrays.put(flat, DeviceArray.where(sorted[0...-1].eq(sorted[1..]), order[0...-1], -1), NOWHERE)
          flat.reshape_view(list.shape)
        end
      end
      private_constant :Selection
    end
  end
end
