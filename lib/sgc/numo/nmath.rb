# frozen_string_literal: true

module SGC
  module Numo
    # Functions of each element. Integers and Ruby's numbers are taken as DFloat.
    module NMath
      ONE = %i[
        acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 log log10 log1p log2 sin sinc sinh
        sqrt tan tanh
      ].freeze
      TWO = %i[atan2 hypot ldexp].freeze
      private_constant :ONE, :TWO

      ONE.each do |name|
        define_method(name) { |x| Floating.one(x).send(:transformed) { |array| Floating.apply(name, array) } }
      end

      TWO.each do |name|
        define_method(name) do |x, y|
          type = Floating.type_for(name == :ldexp ? [x] : [x, y])
          type.cast(x).send(:combined, y, type) { |left, right| left.public_send(name, right) }
        end
      end

      # @return [Array(NArray, Int32)] fractions and powers of two
      def frexp(x) = Roam.operand(Floating.one(x)).frexp.map { |part| Roam.adopt(part) }

      module_function(*ONE, *TWO, :frexp)
    end

    # Chooses the class of floats in which a function is worked.
    # @api private
    module Floating
      module_function

      def one(value) = value.is_a?(Inexact) ? value : type_for([value]).cast(value)

      def type_for(values)
        arrays, others = values.partition { |value| value.is_a?(NArray) }
        types = arrays.map(&:class) + others.grep_v(Float).grep_v(Integer).map { |other| NArray.cast(other).class }
        type = types.reduce { |one, other| one.upcast(other) }
        type && type <= Inexact ? type : DFloat
      end

      def apply(name, array)
        return array.sinc if name == :sinc

        return Arrays.apply(name, array) unless array.complex?

        case name
        when :cbrt then array**(1.0 / 3)
        # Numo's branch, whose real part can be negative.
        when :acosh then (array + (array.square - 1).sqrt).log
        else Arrays.apply(name, array)
        end
      end

      # Each class of floats has the functions too, which cast their first argument to it.
      [SFloat, DFloat, SComplex, DComplex].each do |type|
        functions = type.const_set(:Math, Module.new)
        NMath.singleton_methods.each do |name|
          functions.define_singleton_method(name) { |x, *others| NMath.public_send(name, type.cast(x), *others) }
        end
      end
    end
    private_constant :Floating
  end
end
