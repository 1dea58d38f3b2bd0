# frozen_string_literal: true

require "sgc/cu"

module Madison
  # Packs dense vectors for the native code.
  #
  # @api private
  module Dense
    class << self
      # The bytes of a matrix, the length of its rows (nil if that cannot be told), and whether they are doubles.
      def pack(rows)
        return pack_array(rows) if rows.respond_to?(:shape)
        unless rows.is_a?(Enumerable) && !rows.is_a?(Hash)
          raise TypeError, "expected nested Arrays, a DeviceArray or a Numo array, not #{rows.class}"
        end

        bytes = String.new
        dimensions = nil
        rows.each_with_index { |row, number| dimensions = append(bytes, row, dimensions) { "row #{number}" } }
        [bytes, dimensions, true]
      end

      # Adds a vector to `bytes` in doubles, and gives its length. The block names it.
      def append(bytes, vector, dimensions, &)
        values = listed(vector, &)
        if dimensions && values.size != dimensions
          raise ArgumentError, "#{yield} has #{values.size} dimensions, where #{dimensions} are expected"
        end

        check(values, &) unless values.all?(Float) && values.sum.finite?
        values.pack("D*", buffer: bytes)
        values.size
      end

      private

      def listed(vector)
        return vector if vector.is_a?(Array)
        return vector.to_a if vector.respond_to?(:to_binary) && vector.respond_to?(:to_a)

        raise TypeError, "#{yield} is #{vector.class}; expected an Array of numbers, a DeviceArray or a Numo array"
      end

      def check(values)
        values.each_with_index do |value, column|
          unless value.is_a?(Numeric) && value.real?
            raise TypeError, "#{yield}, column #{column}: #{value.inspect[0, 60]} is not a real number"
          end
          unless value.abs <= Float::MAX
            raise ArgumentError, "#{yield}, column #{column}: #{value} is not a finite number"
          end
        end
      end

      def pack_array(array)
        unless array.shape.size == 2
          raise ArgumentError, "expected an array of rows by dimensions, not one of shape #{array.shape}; reshape it"
        end

        array = array.cast(:float32) if array.is_a?(SGC::CU::DeviceArray) && array.dtype.end_with?("float16")
        double = double?(array)
        double.nil? ? pack(array.to_a) : [array.to_binary, array.shape.last, double]
      end

      # Gives nil unless the array's own bytes will do.
      def double?(array)
        return { float32: false, float64: true }[array.dtype] if array.is_a?(SGC::CU::DeviceArray)

        type = array.class.name.to_s[/Numo::(\w+)\z/, 1]
        { "SFloat" => false, "DFloat" => true }[type] unless array.respond_to?(:byte_swapped?) && array.byte_swapped?
      end
    end
  end
  private_constant :Dense
end
