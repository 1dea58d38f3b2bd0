# frozen_string_literal: true

module SGC
  module Linalg
    # What the functions share: their checks, and the way to the extension's column-major routines.
    # @api private
    module Matrices
      REAL = { float16: :float32, bfloat16: :float32, float32: :float32, complex64: :float32 }.freeze
      SAFE_SIZE = { float32: 1e8, float64: 1e50 }.freeze
      EPSILON = { float32: 2.0**-23, float64: Float::EPSILON }.freeze

      # The matrices are row-major views. `failures` has, for each, 0 or the place of a failure counted from 1.
      Result = Struct.new(:matrices, :left, :right, :values, :failures) # rubocop:disable Lint/StructNewOverride

      module_function

      # An array in the dtype that it is worked in.
      def numbers(value)
        return value if value.is_a?(CU::DeviceArray) && value.dtype == :float64

        array = CU::DeviceArray.cast(value)
        array.complex? ? array : CU::DeviceArray.cast(array, dtype: real_dtype(array))
      end

      def any(value, name)
        array = numbers(value)
        return array if array.ndim >= 2

        raise ArgumentError, "#{name} needs a matrix or a batch of them, not the shape #{array.shape}"
      end

      def one(value, name)
        array = numbers(value)
        array.ndim == 2 ? array : raise(ArgumentError, "#{name} needs one matrix, not the shape #{array.shape}")
      end

      def square(value, name)
        array = any(value, name)
        return array if array.shape[-1] == array.shape[-2]

        raise ArgumentError, "#{name} needs square matrices, not the shape #{array.shape}"
      end

      # Arrays in the one dtype that they are worked in together.
      def together(*values)
        arrays = values.map { |value| CU::DeviceArray.cast(value) }
        dtype = Native::Arrays.promote(*arrays.map(&:dtype))
        arrays.map { |array| numbers(CU::DeviceArray.cast(array, dtype:)) }
      end

      # The routines square elements, so matrices of huge or tiny ones are brought near 1 by a power of two.
      #
      # @param name [String, nil] that of a function which refuses NaN and infinity
      # @return [Array] the matrices, and for each the factor that undoes this, or nil if none was changed
      def scaled(array, name)
        return [array, nil] if array.empty?

        sizes = array.abs.max(axis: [-2, -1], keepdims: true, nan: true)
        limit = SAFE_SIZE.fetch(real_dtype(array))
        return [array, nil] if (((sizes < limit) & (sizes > 1 / limit)) | sizes.eq(0)).all?
        raise Error, "#{name} needs finite numbers, and the matrix has NaN or infinity" if name && !array.isfinite.all?

        factors = powers_below(sizes)
        [array / factors, factors]
      end

      def powers_below(sizes)
        least_exponent = sizes.dtype == :float32 ? -126 : -1022
        (sizes.isfinite & sizes.ne(0)).where(2**(sizes.log2.floor - 1).clip(least_exponent, nil), 1)
      end

      # Undoes {scaled} for values, which have one axis fewer than the matrices.
      def rescaled(values, factors) = factors ? values * factors.squeeze(-1) : values

      def real_dtype(array) = REAL.fetch(array.dtype, :float64)
      def epsilon(array) = EPSILON.fetch(real_dtype(array))
      def batch(array) = array.shape[...-2]
      def cast(array, dtype) = CU::DeviceArray.cast(array, dtype:).contiguous
      def adjoint(array) = (array.complex? ? array.conj : array).swapaxes(-1, -2)
      def unwrapped(array) = array.ndim.zero? ? array.item : array

      # Zeros with the batch axes of an array, in its context.
      def zeros(array, *lengths, dtype: array.dtype)
        Native::Arrays.empty(array, batch(array) + lengths, dtype, false).store(0)
      end

      def identities(array, rows, columns = rows) = zeros(array, rows, columns).eye

      def run(routine, array, vectors = nil, sides = nil)
        parts = Native::Arrays.decompose(array.swapaxes(-1, -2), routine, vectors, sides&.swapaxes(-1, -2)) or return
        Result.new(*parts.first(3).map { |matrices| matrices.swapaxes(-1, -2) }, *parts.last(2))
      end

      # Yields the name of the first matrix that failed, and the place of its failure.
      def on_failure(result)
        return result unless any_failure?(result.failures)

        places = result.failures.flatten.to_a
        first = places.index { |place| place != 0 }
        batch = result.failures.shape
        indices = batch.each_index.map { |axis| first / batch.drop(axis + 1).reduce(1, :*) % batch[axis] }
        yield batch.empty? ? "the matrix" : "matrix #{indices} of the batch", places[first]
      end

      def any_failure?(failures) = failures.size == 1 ? failures.item != 0 : failures.any?

      def converged(result, name) = on_failure(result) { |which| raise Error, "#{name} did not converge for #{which}" }
    end
    private_constant :Matrices
  end
end
