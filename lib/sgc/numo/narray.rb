# frozen_string_literal: true

module SGC
  module Numo
    # The parent of the classes of arrays, each of which has one type of element.
    class NArray < Native::Roaming
      # The release of numo-narray-alt whose behaviour this has.
      VERSION = "0.11.2"

      # What programs test to see that they have that gem.
      module Alt
        VERSION = NArray::VERSION
      end

      # A value that a class of arrays cannot hold.
      class CastError < StandardError; end

      # An axis that an array lacks, or the wrong number of axes.
      class DimensionError < StandardError; end

      # An operation that makes no sense for its arguments.
      class OperationError < StandardError; end

      # Shapes that do not fit together.
      class ShapeError < StandardError; end

      # An argument with an impossible value.
      class ValueError < StandardError; end

      def length = size
      def total = size
      def rank = ndim
      def empty? = size.zero?

      def row_major? = true
      def column_major? = false
      def fortran_contiguous? = transpose.contiguous?

      # @return [NArray] a view whose operations write their results into it
      def inplace = view.inplace!

      def inplace! = tap { Roam.mark(self, true) }
      def out_of_place! = tap { Roam.mark(self, false) }
      alias not_inplace! out_of_place!

      def copy = dup

      # Memory is taken when it is needed.
      def allocate = self

      # Lets go of the elements, for this array and its views.
      def free = Roam.free(self)

      # @return [CU::DeviceArray] a copy in the current context, which takes no memory until either array is changed
      def to_device_array = Roam.on_device(self, nil)

      def to_a = Roam.contents(self).to_a

      # @return [Numeric, NArray] the element of an array with no axes, and any other array itself
      def extract = ndim.zero? ? self[0] : self

      def to_i = only_element.to_i
      def to_f = only_element.to_f
      def to_c = Complex(only_element)

      # @return [Boolean] whether the shapes and all the elements are equal
      def ==(other)
        return false unless Casting.array_like?(other)

        other = NArray.cast(other)
        shape == other.shape && view.eq(other.view).all?
      end

      private

      def initialize_copy(other)
        Roam.assume(self, Roam.copy(other))
      end

      def only_element
        size == 1 ? self[0] : raise(TypeError, "can't convert #{self.class} of shape #{shape} into one number")
      end

      # The class for this type of element, which a subclass of it shares.
      def type = self.class::TYPE

      # The elements, as a DeviceArray that must only be read.
      def engine = Roam.operand(self)

      # What the engine gave, as Numo would give it.
      def wrap(result) = result.is_a?(CU::DeviceArray) ? Roam.adopt(result) : result

      def check_mutable = frozen? && raise(FrozenError.new("cannot write to frozen NArray.", receiver: self))
    end

    # Arrays of records are not offered.
    class Struct < NArray
      def self.new(*)
        raise NotImplementedError, "Numo::Struct is not offered; keep an array for each field, or use SGC::CU::CUStruct"
      end
    end
  end
end
