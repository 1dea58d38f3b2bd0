# frozen_string_literal: true

module SGC
  module Numo
    # One bit for each element, which is read as 0 or 1. Comparisons give these.
    class Bit < NArray; end

    # Any Ruby objects, which are worked on in Ruby.
    class RObject < NArray; end

    # Makes the classes of numbers, and gives every class its constants.
    # @api private
    module Types
      FLOAT_LIMITS = {
        32 => { EPSILON: 2.0**-23, MIN: 2.0**-126, MAX: (2 - (2.0**-23)) * (2.0**127) },
        64 => { EPSILON: Float::EPSILON, MIN: Float::MIN, MAX: Float::MAX }
      }.freeze

      module_function

      def define_numbers(dtype, name)
        type = Numo.const_set(name, Class.new(NArray)).include(Statistics).include(Numbers)
        type.include(Ordered).extend(Ordered::Choosing) unless dtype.start_with?("complex")
        kinds, limits = kinds_and_limits(dtype, Native.dtype_size(dtype) * 8)
        type.include(*kinds)
        describe(type, Native.dtype_size(dtype) * 8, DTYPE: dtype, **limits)
      end

      def kinds_and_limits(dtype, bits)
        case dtype
        when /\Acomplex/ then [[Complexes, Inexact], FLOAT_LIMITS[bits / 2]]
        when /\Afloat/ then [[Floats, Inexact], FLOAT_LIMITS[bits]]
        when /\Aint/ then [[Integers], { MIN: -(2**(bits - 1)), MAX: (2**(bits - 1)) - 1 }]
        else [[Integers], { MIN: 0, MAX: (2**bits) - 1 }]
        end
      end

      def describe(type, bits, **constants)
        bytes = bits == 1 ? 0.125 : bits / 8
        sizes = { ELEMENT_BIT_SIZE: bits, ELEMENT_BYTE_SIZE: bytes, CONTIGUOUS_STRIDE: bytes.ceil }
        { TYPE: type, **sizes, **constants }.each { |name, value| type.const_set(name, value) }
        Roam.register(constants[:DTYPE], type) if constants[:DTYPE]
      end

      def upcasts(type)
        numbers = { Integer => type == Bit ? Int32 : type, Float => type <= Inexact ? type : DFloat,
                    Complex => [SFloat, SComplex].include?(type) ? SComplex : DComplex }
        arrays = NumoTypes::NAMES.to_h do |dtype, name|
          [Numo.const_get(name), Numo.const_get(NumoTypes::NAMES[Arrays.promote(type::DTYPE, dtype)])]
        end
        # Where Numo takes a class that does not hold both, and the engine does not.
        narrower = { Int16 => { UInt32 => Int32 }, UInt8 => { Int8 => Int8 }, UInt16 => { Int16 => Int16 } }
        arrays.update(narrower.fetch(type, {}))
        { Array => type, **numbers, **arrays, RObject => RObject }.freeze
      end

      NumoTypes::NAMES.except(:bool).each { |dtype, name| define_numbers(dtype, name) }
      describe(Bit, 1, DTYPE: :bool)
      NumoTypes::NAMES.each_value { |name| Numo.const_get(name).then { _1.const_set(:UPCAST, upcasts(_1)) } }
      describe(RObject, 64, UPCAST: Bit::UPCAST.transform_values { RObject }.freeze)
    end
    private_constant :Types

    Float32 = SFloat
    Float64 = DFloat
    Complex32 = SComplex
    Complex64 = DComplex
  end
end
