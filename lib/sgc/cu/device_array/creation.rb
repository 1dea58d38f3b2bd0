# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      class << self
        # Copies data to the device.
        #
        # @param data [Array, String, Range, Numeric, Object] a nested Array of numbers or of DeviceArrays, a packed
        #   String, a host buffer, a Numo array, or a DeviceArray of any context
        # @param dtype [Symbol, nil] inferred as Numo does if nil; a String needs it
        # @param shape [Array<Integer>, Integer, nil] another shape with as many elements
        # @param managed [Boolean] whether to use managed memory
        # @return [DeviceArray]
        # @raise [ArgumentError] for ragged data
        # @raise [RangeError] for a number that the dtype does not hold
        def from(data, dtype: nil, shape: nil, managed: false)
          return from_binary(data, shape, dtype:, managed:) if data.is_a?(String)

          array = HostData.upload(data, dtype:, managed:)
          shape ? array.reshape_view(shape) : array
        end

        # @example
        #   DeviceArray[[1, 2], [3, 4]]
        # @return [DeviceArray] the rows or elements given
        def [](*data) = from(data)

        # Copies packed little-endian elements to the device.
        #
        # @param string [String]
        # @param lengths [Array<Integer>, Integer, nil] the shape, as Numo takes it; one axis if neither is given
        # @return [DeviceArray]
        # @raise [ArgumentError] if the bytes are not those of the shape
        def from_binary(string, lengths = nil, dtype: nil, shape: lengths, managed: false)
          raise ArgumentError, "a packed String does not tell its element type; give dtype:" unless dtype

          Arrays.upload(nil, string, shape && Arguments.shape([shape]), dtype, managed)
        end

        # @return [DeviceArray] `data` itself if it is a DeviceArray of `dtype`, and otherwise a new array of it
        def cast(data, dtype: nil)
          return from(data, dtype:) unless data.is_a?(DeviceArray)

          dtype.nil? || Arguments.dtype(dtype) == data.dtype ? data : data.cast(dtype)
        end

        # @param shape [Array<Integer>] the lengths, one by one or in an Array
        # @return [DeviceArray] an array whose elements are whatever the memory held
        def empty(*shape, dtype: :float64, managed: false) = Arrays.empty(nil, Arguments.shape(shape), dtype, managed)

        # @return [DeviceArray] an array of 0
        def zeros(*shape, dtype: :float64, managed: false) = empty(*shape, dtype:, managed:).store(0)
        alias new zeros

        # @return [DeviceArray] an array of 1
        def ones(*shape, dtype: :float64, managed: false) = empty(*shape, dtype:, managed:).store(1)

        # @example
        #   DeviceArray.full([2, 3], 0.5, dtype: :float32)
        # @return [DeviceArray] an array of `value`, from which the dtype is inferred if it is nil
        def full(*shape, value, dtype: nil, managed: false)
          empty(*shape, dtype: dtype || HostData.infer([value]), managed:).fill(value)
        end

        private

        # Gives a computed array the kind of memory that was asked for.
        def placed(array, managed) = managed ? empty(array.shape, dtype: array.dtype, managed:).store(array) : array
      end

      # @return [DeviceArray] a new array of 0, with this one's shape, dtype and context
      def new_zeros = new_fill(0)

      # @return [DeviceArray] a new array of 1, with this one's shape, dtype and context
      def new_ones = new_fill(1)

      # @return [DeviceArray] a new array of `value`, with this one's shape, dtype and context
      def new_fill(value) = Arrays.empty(self, shape, dtype, false).fill(value)

      # Numo must be loaded. Real Numo waits for the elements, and float16 and bfloat16 become Numo::SFloat.
      #
      # @return [Numo::NArray]
      def to_numo
        raise NameError, 'to_numo needs Numo: require "numo/narray"' unless defined?(::Numo)
        return cast(:float32).to_numo if %i[float16 bfloat16].include?(dtype)

        type = ::Numo.const_get(NumoTypes::NAMES.fetch(dtype))
        return type.cast(self) if type < Native::Roaming
        return type.new(*shape) if empty?

        dtype == :bool ? cast(:uint8).to_numo.ne(0) : type.from_binary(to_binary, shape)
      end
    end
  end
end
