# frozen_string_literal: true

require "sgc/native"
require "sgc/real_numo"

module SGC
  module CU
    # An n-dimensional array in device memory, with the names and habits of Numo::NArray.
    #
    # Operations are queued and return at once; only methods that give Ruby values wait. Element-wise
    # operations, views, lookups and reductions are fused, with the results that running them one by one would give.
    # The garbage collector frees the memory, or {#free} does. See docs/arrays.md.
    #
    # @example
    #   a = DeviceArray.from([[1, 2], [3, 4]], dtype: :float32)
    #   ((a - a.mean(axis: 0))**2).sum # => 4.0
    #
    # @!method shape
    #   @return [Array<Integer>] the length of each axis
    # @!method size
    #   @return [Integer] the number of elements
    # @!method ndim
    #   @return [Integer] the number of axes
    # @!method dtype
    #   @return [Symbol] the element type, one of {DTYPES}
    # @!method bytesize
    #   @return [Integer] the size of the elements in bytes
    # @!method contiguous?
    #   @return [Boolean] whether the elements lie side by side in row-major order, as a kernel needs them
    # @!method managed?
    #   @return [Boolean] whether the memory is managed, and so shared with the host
    # @!method ptr
    #   The address of the first element. From then on, operations on this array are no longer deferred.
    #   @return [CUDevicePtr] a pointer that keeps the memory alive
    #   @raise [ArgumentError] for a strided view
    # @!method evaluate
    #   Queues the work that is pending for this array now, instead of fusing it into later work. Does not wait.
    #   @return [self]
    # @!method free
    #   Releases the memory once queued work has used it. The array and every view of the same memory
    #   then raise {CUInvalidHandleError}; results computed from it are unharmed. A second call does nothing.
    #   @return [nil]
    # @!method freed?
    #   @return [Boolean] whether {#free} was called, on this array or one that shares its memory
    # @!method item
    #   Waits for the element of an array that has just one.
    #   @return [Numeric, Boolean]
    #   @raise [ArgumentError] for any other size
    # @!method store(values)
    #   Overwrites the elements with `values`, cast to this dtype and broadcast to this shape.
    #   @param values [DeviceArray, Array, Numeric, Boolean] may overlap this array
    #   @return [self]
    # @!method to_binary
    #   Waits for the elements.
    #   @return [String] the elements in row-major order, little-endian, a bool as one byte
    class DeviceArray
      Arrays = Native::Arrays

      # The element types.
      DTYPES = Arrays.dtypes.map(&:first).freeze

      FLOATS = Arrays.dtypes.select(&:last).map(&:first).freeze
      # Each complex dtype, with that of its parts.
      PARTS = { complex64: :float32, complex128: :float64 }.freeze
      private_constant :FLOATS, :PARTS, :Arrays

      alias length size
      alias byte_size bytesize

      # @return [Boolean] whether there are no elements
      def empty? = size.zero?

      # Waits for the elements.
      #
      # @return [Array] nested as deep as there are axes; an array with no axes gives its one element in an Array
      def to_a
        lengths = shape
        (lengths.size - 1).downto(1).reduce(Arrays.elements(self)) do |items, axis|
          length = lengths[axis]
          Array.new(lengths.first(axis).reduce(:*)) { |row| items[row * length, length] }
        end
      end

      # Waits for the elements, and yields each in row-major order.
      #
      # @return [self, Enumerator]
      def each(&)
        return to_enum(:each) { size } unless block_given?

        Arrays.elements(self).each(&)
        self
      end

      # @return [DeviceArray] a contiguous copy
      def dup = Arrays.cast(self, dtype)

      # @return [DeviceArray] a contiguous copy, frozen if this array is
      def clone(freeze: nil) = freeze || (freeze.nil? && frozen?) ? dup.freeze : dup

      # @return [DeviceArray] self if it is {#contiguous?}, and otherwise a copy that is
      def contiguous = contiguous? ? self : dup

      # A copy with another element type. Integers wrap; floats are truncated and saturate, and NaN becomes 0.
      #
      # @param dtype [Symbol, Class] as anywhere, a class such as `Numo::SFloat` stands for its dtype
      # @param wrap [Boolean] whether floats wrap as integers do, instead of saturating
      # @return [DeviceArray]
      # @raise [TypeError] from complex numbers to real ones; take {#real} first
      def cast(dtype, wrap: false)
        return Arrays.cast(self, dtype) unless wrap && float?

        dtype = Arguments.dtype(dtype)
        Symbol === dtype && dtype.name.include?("int") ? wrapped_in(dtype) : Arrays.cast(self, dtype)
      end
      alias cast_to cast

      # Sets every element.
      #
      # @param value [Numeric, Boolean]
      # @return [self]
      def fill(value)
        raise TypeError, "fill takes one number, not #{value.class}; use store" unless HostData.scalar?(value)

        store(value)
      end

      # Starts moving managed memory, with all that its views share, to where it is used next.
      #
      # @param to [CUDevice, Integer, Symbol] a device or its number, `:device` for the array's own, or `:host`
      # @return [self]
      # @raise [CUInvalidValueError] unless the array is {#managed?}
      def prefetch(to = :device)
        Arrays.prefetch(self, to.is_a?(CUDevice) ? to.to_api : to)
        self
      end

      # Waits, and compares shapes and elements. {#eq} compares element by element, so a number here warns.
      #
      # @return [Boolean]
      def ==(other)
        warn_of_whole("== #{other}", false, "eq(#{other})") if HostData.scalar?(other)
        same?(other)
      end

      # The opposite of {#==}. {#ne} compares element by element, so a number here warns.
      #
      # @return [Boolean]
      def !=(other)
        warn_of_whole("!= #{other}", true, "ne(#{other})") if HostData.scalar?(other)
        !same?(other)
      end

      # Warns, since `~` is what negates a mask.
      #
      # @return [false]
      def !
        warn("`!array` is always false; use `~array` to negate each element, or `array.nil?`", uplevel: 1)
        false
      end

      protected

      def integer? = dtype != :bool && !inexact?

      def float? = FLOATS.include?(dtype)

      def inexact? = float? || complex?

      # The elements in the dtype that formulas are worked in: float32 for a narrower float, and float64 for integers.
      def widened
        return DeviceArray.cast(self, dtype: :float64) unless inexact?

        %i[float16 bfloat16].include?(dtype) ? cast(:float32) : self
      end

      # Such a result, in this array's dtype unless that holds only integers.
      def narrowed(result) = inexact? ? DeviceArray.cast(result, dtype:) : result

      private

      def check_mutable = frozen? && raise(FrozenError.new("can't modify frozen #{self}", receiver: self))

      def same?(other)
        return to_a == other if other.is_a?(Array)

        other = HostData.upload(other, near: self) if NumoTypes.dtype_of(other)
        other.is_a?(DeviceArray) && shape == other.shape && eq(other).all?
      end

      def warn_of_whole(comparison, outcome, remedy)
        warn("`array #{comparison}` compares the whole array, and is always #{outcome}; " \
             "use `array.#{remedy}` to compare each element", uplevel: 2)
      end

      # The extension calls this for an operand that is neither an array of ours nor a plain number.
      def operand(value)
        return value if value.is_a?(Complex)

        value.is_a?(Numeric) ? HostData.real(value) : HostData.upload(value, near: self)
      end

      # The extension calls this before it stores an Array, or stores in a frozen array.
      def assignable(values)
        check_mutable
        values.is_a?(Array) ? HostData.upload(values, dtype:, near: self) : values
      end
    end
  end
end

%w[
  arguments host_data creation sequences random sampling shaping sharing arranging padding triangles indexing lookups
  arithmetic mapping truncation math float_parts complex closeness activations
  reductions statistics distributions ordering distinct
  products einsum fourier spectra inspection files archives picture
].each { |part| require "sgc/cu/device_array/#{part}" }
