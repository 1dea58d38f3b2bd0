# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      class << self
        # Joins arrays along an axis that they have. Their other lengths must be equal.
        #
        # @param arrays [Array<DeviceArray, Array>]
        # @return [DeviceArray] a new array of their common dtype
        def concatenate(arrays, axis: 0)
          arrays = listed(arrays)
          axis = Arguments.axis(axis, arrays.first.shape)
          dtype = arrays.map(&:dtype).reduce { |common, other| Arrays.promote(common, other) }
          joined = Arrays.empty(arrays.first, joined_shape(arrays.map(&:shape), axis), dtype, false)
          arrays.reduce(0) do |start, array|
            (start + array.shape[axis]).tap { |stop| joined[*[true] * axis, start...stop, false] = array }
          end
          joined
        end

        # Joins arrays of one shape along a new axis.
        #
        # @return [DeviceArray]
        def stack(arrays, axis: 0) = concatenate(listed(arrays).map { |array| array.expand_dims(axis) }, axis:)

        private

        def listed(arrays)
          raise TypeError, "expected an Array of arrays, not #{arrays.class}" unless arrays.is_a?(Array)
          raise ArgumentError, "there are no arrays to join" if arrays.empty?

          near = arrays.grep(DeviceArray).first
          arrays.map { |array| Arguments.array(array, near:) }
        end

        def joined_shape(shapes, axis)
          rest = ->(shape) { [shape.size, shape.take(axis), shape.drop(axis + 1)] }
          if (odd = shapes.find { |shape| rest[shape] != rest[shapes.first] })
            raise ArgumentError, "cannot join the shapes #{shapes.first} and #{odd} along axis #{axis}"
          end

          shapes.first.dup.tap { |joined| joined[axis] = shapes.sum { |shape| shape[axis] } }
        end
      end

      # @return [DeviceArray] this array followed by the others; see {DeviceArray.concatenate}
      def concatenate(*others, axis: 0) = DeviceArray.concatenate([self, *others], axis:)

      # A copy in another shape, as in Numo. The copy is put off until it is needed, and often never made.
      #
      # @param lengths [Array<Integer, nil>] one of them may be `nil`, `true` or -1, and is worked out
      # @return [DeviceArray]
      def reshape(*lengths)
        lengths = completed(Arguments.shape(lengths))
        Arrays.reshape(dup, lengths)
      end

      # @return [DeviceArray] a view in another shape, given as for {#reshape}
      # @raise [ArgumentError] unless this array is {#contiguous?}
      def reshape_view(*lengths) = inherit(Arrays.reshape(self, completed(Arguments.shape(lengths))))

      # @return [DeviceArray] the elements on one axis: a view if this array is {#contiguous?}, and otherwise a copy
      def flatten = contiguous? ? reshape_view(size) : reshape(size)

      # @param axes [Array<Integer>] the new order of all the axes; reversed if none are given
      # @return [DeviceArray] a view
      def transpose(*axes)
        axes = axes.empty? ? (0...ndim).to_a.reverse : Arguments.shape(axes).map { |axis| Arguments.axis(axis, shape) }
        inherit(Arrays.permute(self, axes))
      end

      # @return [DeviceArray] a view with two axes exchanged
      def swapaxes(first, second)
        first, second = [first, second].map { |axis| Arguments.axis(axis, shape) }
        axes = (0...ndim).to_a
        axes[first] = second
        axes[second] = first
        inherit(Arrays.permute(self, axes))
      end

      # @return [DeviceArray] a view with a new axis of length 1 at `axis`
      def expand_dims(axis) = self[*[true] * Arguments.axis(axis, shape, extra: 1), :new, false]

      # @return [DeviceArray] a view that runs backwards along the given axes, or along all
      def reverse(*axes)
        axes = Arguments.axes(axes, nil, shape)
        self[*shape.each_with_index.map { |n, axis| axes.include?(axis) && n > 1 ? -1.step(0, -1) : true }, false]
      end

      # @param axes [Array<Integer>] axes of length 1; all such if none are given
      # @return [DeviceArray] a view without them
      def squeeze(*axes, axis: nil)
        named = Arguments.axes(axes, axis, shape)
        long = named.find { |one| shape[one] != 1 } unless axes.empty? && axis.nil?
        raise ArgumentError, "axis #{long} of the shape #{shape} does not have length 1" if long

        self[*shape.each_with_index.map { |length, one| length == 1 && named.include?(one) ? 0 : true }, false]
      end

      protected

      # What `index` selects along one axis.
      def along(axis, index) = self[*[true] * axis, index, false]

      private

      def inherit(view) = frozen? ? view.freeze : view

      def completed(lengths)
        open = lengths.index { |length| length.nil? || true.equal?(length) || -1.equal?(length) } or return lengths
        known = lengths.reject.with_index { |_, axis| axis == open }
        rest = known.all?(Integer) && known.all?(&:positive?) ? known.reduce(1, :*) : 0
        unless rest.positive? && (size % rest).zero?
          raise ArgumentError, "cannot reshape #{shape}, of #{size} elements, to #{lengths}"
        end

        known.insert(open, size / rest)
      end
    end
  end
end
