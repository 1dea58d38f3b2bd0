# frozen_string_literal: true

require_relative "operands"
require_relative "program"

module Differential
  # Finds the cases in which two devices disagree about a form.
  module Comparison
    class << self
      # A line for each such case.
      def differences(form, ours, theirs)
        return form.differences(ours, theirs) if form.is_a?(Program)

        ours.unpack("Q<*").zip(theirs.unpack("Q<*")).each_with_index.filter_map do |(our, their), index|
          next if our == their || (form.bound && within_bound?(form, form.operands(index).first, our, their))

          format("%<code>s of %<operands>s gave %<our>#x, and the GPU %<their>#x",
                 code: form.code, operands: form.operands(index).map { format("%#x", _1) }.join(", "), our:, their:)
        end
      end

      private

      def within_bound?(form, operand, our, their)
        relative, absolute, domain = form.bound
        [operand, our, their].map { |bits| numbers(form.result, bits) }.transpose.all? do |x, a, b|
          next true if a == b || (a.nan? && b.nan?) || (domain && x.finite? && x.abs > domain)

          a.finite? && (a - b).abs <= (relative * a.abs) + absolute
        end
      end

      def numbers(type, bits)
        return [bits & 0xffff, bits >> 16].map { |half| number(type.delete_suffix("x2"), half) } if type.end_with?("x2")

        [number(type, bits)]
      end

      def number(type, bits)
        exponent, fraction = Operands::FORMATS.fetch(type)
        field = bits[fraction, exponent]
        digits = bits[0, fraction]
        sign = 1 - (2 * bits[exponent + fraction])
        return digits.zero? ? sign * Float::INFINITY : Float::NAN if field == (1 << exponent) - 1

        sign * Math.ldexp(field.zero? ? 2 * digits : digits + (1 << fraction),
                          field + 1 - (1 << (exponent - 1)) - fraction)
      end
    end
  end
end
