# frozen_string_literal: true

module SGC
  module Numo
    class Bit
      include Native::RoamingEquality
      include Native::RoamingLogic
      include Statistics

      def ~ = transformed(&:~)

      def to_a = Roam.contents(self).cast(:uint8).to_a

      # Eight elements to a byte, with the first in its lowest bit.
      def to_binary = [Roam.contents(self).cast(:uint8).to_binary.tr("\0\1", "01")].pack("b*")

      def count_true(*axes, axis: nil, keepdims: false) = counted(engine, axes, axis, keepdims)
      def count_false(*axes, axis: nil, keepdims: false) = counted(~engine, axes, axis, keepdims)
      alias count count_true
      alias count_1 count_true
      alias count_0 count_false

      def all?(...) = none_in(count_false(...))
      def none?(...) = none_in(count_true(...))
      def any?(...) = count_true(...) > 0 # rubocop:disable Style/NumericPredicate

      # @return [Int32] the row-major positions of the ones
      def where = wrap(engine.where)

      # @return [Array(Int32, Int32)] those of the ones, and those of the zeros
      def where2 = [where, wrap((~engine).where)]

      # @return [NArray] a view of the elements of an array of this shape where this has ones
      def mask(array)
        array = NArray.cast(array)
        array.shape == shape ? array[self] : raise(ShapeError, "a mask of shape #{shape} for the shape #{array.shape}")
      end

      private

      # A number is a bit here.
      def operate(operator, other) = super(operator, Casting.scalar?(other) ? Bit.cast(other) : other)

      def unpacked(bytes) = Roam.unpack(bytes.unpack1("b#{size}").tr("01", "\0\1"), shape, :bool)

      def counted(bits, axes, axis, keepdims)
        along = checked_axes(axes, axis)
        return Arrays.reduce_whole(bits, :sum) if along.size == ndim && !keepdims

        wrap(Arrays.reduce(bits, :sum, along, keepdims))
      end

      def none_in(counts) = counts.is_a?(NArray) ? counts.eq(0) : counts.zero?
    end
  end
end
