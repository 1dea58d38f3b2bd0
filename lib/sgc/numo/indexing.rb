# frozen_string_literal: true

module SGC
  module Numo
    class NArray
      INDEX_WORDS = {
        nil => true, :* => true, all: true, rest: false, "~": false, new: :new, "-": :new, reverse: (-1..).step(-1)
      }.freeze
      private_constant :INDEX_WORDS

      # As `[]`, but an Integer leaves an axis of length 1.
      def slice(*indices)
        check_indices(indices)
        self[*indices.map { |index| index.is_a?(Integer) ? index..index : index }]
      end

      # @param lists [Array<Array, NArray, Range>] for each axis, the index along it of every element that is wanted
      # @return [NArray] a view of those elements
      def at(*lists)
        raise IndexError, "#{lists.size} lists of indices for the shape #{shape}" unless lists.size == ndim

        coordinates = lists.zip(shape).map { |list, length| coordinates_in(list, length) }
        raise ShapeError, "the lists of indices differ in length" unless coordinates.map(&:size).uniq.one?

        self[coordinates.zip(shape).reduce(0) { |positions, (along, length)| along + (positions * length) }]
      end

      # Overwrites the elements. Rows of an Array that are too short are filled up with 0.
      def store(values)
        self[false] = values
        self
      end

      private

      def coordinates_in(list, length)
        along = Int64.new(length).seq[list.is_a?(Integer) ? [list] : list]
        along.ndim == 1 ? along : raise(IndexError, "a list of indices has one axis, not the shape #{along.shape}")
      end

      # The extension calls this for any index but an Integer, a Range, true or false.
      def plain_index(index)
        case index
        when Array then index.all?(Integer) ? index : list_index(index)
        when Integers, Bit, Integer, Range, true, false, Enumerator::ArithmeticSequence then index
        when NArray then Int64.cast(index)
        when Enumerator then plain_index(index.to_a)
        when Symbol, nil then INDEX_WORDS.fetch(index) { raise IndexError, "#{index.inspect} is not an index" }
        else plain_index(Casting.imported(index) || raise(IndexError, "#{index.inspect} is not an index"))
        end
      end

      def list_index(list) = list.all? { |item| [true, false].include?(item) } ? Bit.cast(list) : Int64.cast(list)

      # And this for a stepped range.
      def index_of(steps) = [steps.begin, steps.end, steps.step, steps.exclude_end?]

      # And these two if the engine refuses, so that they have Numo's errors and conversions.
      def select_carefully(indices)
        check_indices(indices)
        select_plainly(*indices)
      end

      def assign_carefully(indices, values)
        check_mutable
        check_indices(indices)
        return assign_plainly(*indices, Casting.number(type, values)) if Casting.scalar?(values)

        target = self[*indices]
        assign_plainly(*indices, fitted(values, target.is_a?(NArray) ? target.shape : []))
      end

      def check_indices(indices)
        indices = indices.map { |index| plain_index(index) }.grep_v(:new)
        return check_index(indices.first, size) if indices.size == 1

        rest = indices.index { |index| false.equal?(index) } || indices.size
        indices.each_with_index do |index, place|
          check_index(index, shape[place < rest ? place : place - indices.size])
        end
      end

      def check_index(index, length)
        return unless length

        case index
        when Range, Enumerator::ArithmeticSequence then check_range(index, length)
        when Bit then raise ShapeError, "a mask of #{index.size} bits for #{length} elements" if index.size != length
        when Integer then unless (-length...length).cover?(index)
                            raise IndexError, "index #{index} out of range (#{length})"
                          end
        end
      end

      def check_range(range, length)
        Arrays.positions(Roam.outline(Bit.new), [length])[range]
      rescue IndexError
        raise RangeError, "#{range.inspect} is out of range for size=#{length}"
      end

      # An array of this class that broadcasts to the shape.
      def fitted(values, lengths)
        array = type.cast(values)
        array = array.reshape(*array.shape.last(lengths.size)) if spare_axes?(array, lengths)
        array = filled_up(array, lengths.last(array.ndim)) if values.is_a?(Array) && array.ndim <= lengths.size
        return array if joint_shape(array.shape, lengths) == lengths

        raise ShapeError, "cannot store the shape #{array.shape} in the shape #{lengths}"
      end

      def spare_axes?(array, lengths) = array.ndim > lengths.size && array.shape.reverse.drop(lengths.size).all?(1)

      def filled_up(array, lengths)
        return array if array.shape == lengths || array.shape.zip(lengths).any? { |own, wanted| own > wanted }

        type.zeros(lengths).tap { |all| all[*array.shape.map { |length| 0...length }] = array }
      end

      def joint_shape(one, other)
        rank = [one.size, other.size].max
        pairs = (-rank...0).map { |axis| [one[axis] || 1, other[axis] || 1] }
        if pairs.any? { |pair| (pair.uniq - [1]).size > 1 }
          raise ShapeError, "the shapes #{one} and #{other} do not broadcast"
        end

        pairs.map { |own, others| own == 1 ? others : own }
      end
    end
  end
end
