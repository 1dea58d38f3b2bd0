# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # Turns what Ruby holds into arrays. `near` is an array whose context the new one shares, or nil.
      # @api private
      module HostData
        MAX_DIMS = 16

        module_function

        def scalar?(value) = value.is_a?(Numeric) || true.equal?(value) || false.equal?(value)

        def real(number)
          raise TypeError, "#{number} is not a real number" unless number.real?

          number.is_a?(Integer) ? number : number.to_f
        end

        def upload(data, dtype: nil, near: nil, managed: false)
          return from_nested(data, dtype, near, managed) if data.is_a?(Array) || scalar?(data)
          return from_nested(sequence(data), dtype, near, managed) if sequence?(data)

          array = from_own_numo(data, near, managed) || Arrays.upload_buffer(near, data, managed) ||
                  Arrays.upload(near, *packed(data), managed)
          return array if dtype.nil? || dtype == array.dtype

          managed ? Arrays.empty(near, array.shape, dtype, true).store(array) : array.cast(dtype)
        end

        def from_own_numo(data, near, managed)
          return unless Native::Roaming === data && NumoTypes.dtype_of(data) && !managed

          Native::Roam.on_device(data.to_host, near)
        end

        # The bytes, shape and dtype of an array of ours or of Numo's.
        def packed(data)
          return [data.to_binary, data.shape, data.dtype] if data.is_a?(DeviceArray)

          dtype = NumoTypes.dtype_of(data)
          return [NumoTypes.binary_of(data), data.shape, dtype] if dtype

          raise TypeError, "expected a DeviceArray, a number, an Array, a typed host buffer or a Numo array, " \
                           "not #{data.nil? ? "nil" : data.class}"
        end

        def sequence?(data) = data.is_a?(Range) || data.is_a?(Enumerator::ArithmeticSequence)

        def sequence(range)
          size = range.size if range.begin.is_a?(Numeric)
          return range.to_a if size.is_a?(Integer) && size < 2**31

          raise ArgumentError,
                "#{range.inspect} is not a sequence of numbers that fits in an Array; use DeviceArray.seq"
        end

        def from_nested(data, asked, near, managed)
          elements, shape = flatten(data)
          dtype = asked || infer(elements)
          Arrays.upload(near, Arrays.pack(elements, dtype), shape, dtype, managed)
        rescue TypeError, ArgumentError
          # Looking for arrays among the elements beforehand would slow every long list of numbers.
          inner = data.is_a?(Array) && data.flatten(MAX_DIMS).grep(DeviceArray).first or raise

          from_arrays(data, asked, inner, managed)
        end

        def from_arrays(rows, dtype, near, managed)
          stacked = DeviceArray.stack(rows.map { |row| row.is_a?(DeviceArray) ? row : upload(row, dtype:, near:) })
          dtype ||= stacked.dtype
          managed ? Arrays.empty(near, stacked.shape, dtype, true).store(stacked) : DeviceArray.cast(stacked, dtype:)
        end

        def flatten(data)
          return [[data], []] unless data.is_a?(Array)

          shape = [data.size]
          while data.any?(Array)
            shape << row_length(data, shape)
            raise ArgumentError, "an array has at most #{MAX_DIMS} dimensions" if shape.size > MAX_DIMS

            data = data.flatten(1)
          end
          [data, shape]
        end

        def row_length(rows, shape)
          length = ->(row) { row.size if row.is_a?(Array) }
          expected = length[rows.first]
          odd = rows.index { |row| length[row] != expected } or return expected

          first, other = [expected, length[rows[odd]]].map { |size| size ? "#{size} elements" : "a single value" }
          raise ArgumentError, "the data is ragged: #{unravel(odd, shape)} has #{other}, " \
                               "but #{[0] * shape.size} has #{first}"
        end

        def unravel(position, shape)
          shape.reverse.map { |length| (position % length).tap { position /= length } }.reverse
        end

        def infer(elements)
          return :float64 if elements.all?(Float)
          return integer_dtype(*elements.minmax) if elements.all?(Integer)
          return :complex128 if elements.any?(Complex)

          numbers = elements.grep(Numeric)
          return :bool if numbers.empty?

          numbers.all?(Integer) ? infer(numbers) : :float64
        end

        def integer_dtype(least, greatest)
          bits = [least.bit_length, greatest.bit_length].max
          return :int32 if bits < 32

          bits < 64 || least.negative? ? :int64 : :uint64
        end
      end
      private_constant :HostData
    end
  end
end
