# frozen_string_literal: true

module SGC
  # Knows the arrays of Numo, and those of `SGC::Numo`, by the names of their classes.
  # @api private
  module NumoTypes
    NAMES = {
      int8: "Int8", int16: "Int16", int32: "Int32", int64: "Int64", uint8: "UInt8", uint16: "UInt16",
      uint32: "UInt32", uint64: "UInt64", float32: "SFloat", float64: "DFloat", bool: "Bit",
      complex64: "SComplex", complex128: "DComplex"
    }.freeze
    DTYPES = NAMES.flat_map { |dtype, name| [["Numo::#{name}", dtype], ["SGC::Numo::#{name}", dtype]] }.to_h.freeze

    module_function

    def dtype_of_class(type) = type && (DTYPES[type.name] || dtype_of_class(type.superclass))

    # It is nil for anything but such an array of numbers.
    def dtype_of(value) = (dtype_of_class(value.class) if Kernel === value)

    # The elements in the host's byte order, with a byte for each bool.
    def binary_of(array)
      return array.to_a.flatten.pack("C*") if dtype_of(array) == :bool

      (array.respond_to?(:byte_swapped?) && array.byte_swapped? ? array.to_host : array).to_binary
    end
  end
  private_constant :NumoTypes
end
