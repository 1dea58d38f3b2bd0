# frozen_string_literal: true

module SGC
  module Numo
    # What the arrays of real and of complex floats have.
    module Inexact
      def isnan = wrap(engine.isnan)
      def isinf = wrap(engine.isinf)
      def isposinf = wrap(engine.isposinf)
      def isneginf = wrap(engine.isneginf)
      def isfinite = wrap(engine.isfinite)

      # Every sum is at least as accurate.
      def kahan_sum(...) = sum(...)

      # Sets the elements to powers of `base`, whose exponents are those of {#seq}.
      def logseq(start, step, base = 10)
        store(wrap(Arrays.apply(:pow, base, (Roam.positions(shape) * step) + (start * 1.0))))
      end
    end

    # What the arrays of real floats have.
    module Floats
      def signbit = wrap(engine.signbit)
      def modf = engine.modf.map { |part| wrap(part) }
      def copysign(other) = combined(other) { |left, right| left.copysign(right) }

      # Uniform numbers from `low` up to `high`. One argument is `high`.
      def rand(first = 1, second = nil)
        low, high = second ? [first.to_f, second.to_f] : [0.0, first.to_f]
        return store(wrap(Draws.next(shape, type::DTYPE, false, low, high))) if low < high

        store((rand * (high - low)) + low)
      end

      def rand_norm(mu = 0, sigma = 1) = store(wrap(Draws.next(shape, type::DTYPE, true, mu.to_f, sigma.to_f)))
    end

    # What the arrays of complex numbers have.
    module Complexes
      def real = wrap(engine.real)
      def imag = wrap(engine.imag)
      def arg = wrap(engine.arg)
      alias angle arg

      def conj = transformed(&:conj)

      # The elements times i.
      def im = transformed { |array| Arrays.complex(-array.imag, array.real) }

      # The sign of each part.
      def sign = transformed { |array| Arrays.complex(array.real.sign, array.imag.sign) }

      def copysign(other)
        combined(type.cast(other)) do |left, right|
          Arrays.complex(left.real.copysign(right.real), left.imag.copysign(right.imag))
        end
      end

      def set_real(values) = store_parts(real.store(values), imag)
      def set_imag(values) = store_parts(real, imag.store(values))
      alias real= set_real
      alias imag= set_imag

      # Each part lies between those of the bounds.
      def rand(first = Complex(1, 1), second = nil)
        low, high = second ? [first, second] : [0, first]
        store_parts(new_part.rand(low.real, high.real), new_part.rand(low.imag, high.imag))
      end

      def rand_norm(mu = 0, sigma = 1) = store_parts(*mu.rect.map { |part| new_part.rand_norm(part, sigma) })

      private

      def new_part = (is_a?(SComplex) ? SFloat : DFloat).new(shape)
      def store_parts(*parts) = store(wrap(Arrays.complex(*Roam.operands(0, parts))))
    end
    private_constant :Inexact, :Floats, :Complexes
  end
end
