# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      class << self
        # @param spacing [Numeric] the time between samples
        # @return [DeviceArray] the frequency of each term that {#fft} gives for `n` samples
        def fftfreq(n, spacing = 1, dtype: :float64)
          terms = Arrays.positions(nil, [n])
          frequencies((terms < (n + 1) / 2).where(terms, terms - n), n, spacing, dtype)
        end

        # @return [DeviceArray] the same for {#rfft}
        def rfftfreq(n, spacing = 1, dtype: :float64)
          frequencies(Arrays.positions(nil, [(Arguments.count(n, "n") / 2) + 1]), n, spacing, dtype)
        end

        private

        def frequencies(terms, n, spacing, dtype)
          span = n * Arguments.number(spacing, "the spacing").to_f
          raise ArgumentError, "#{n} samples that are #{spacing} apart have no frequencies" if span.zero?

          (terms * (1 / span)).cast(dtype)
        end
      end

      # @!macro [new] fourier
      #   It follows NumPy. Floats of up to 32 bits are transformed in single precision, and any other dtype in double.
      #   @param norm [Symbol] which direction is divided by the length: `:backward` for the inverse, `:forward`, or
      #     `:ortho` for both by its square root
      #   @return [DeviceArray]

      # The discrete Fourier transform along one axis, which is cut or padded with zeros to the length `n`.
      #
      # @macro fourier
      def fft(axis: -1, n: nil, norm: :backward) = Fourier.new(self, [axis], [n], norm).complex(:forward)

      # The inverse of {#fft}.
      #
      # @macro fourier
      def ifft(axis: -1, n: nil, norm: :backward) = Fourier.new(self, [axis], [n], norm).complex(:inverse)

      # The first `n / 2 + 1` terms of the transform of real numbers, which the others mirror.
      #
      # @macro fourier
      def rfft(axis: -1, n: nil, norm: :backward) = Fourier.new(self, [axis], [n], norm).from_real

      # The inverse of {#rfft}. Give `n` for a signal of odd length.
      #
      # @macro fourier
      def irfft(axis: -1, n: nil, norm: :backward) = Fourier.new(self, [axis], [n], norm).to_real

      # The transform along several axes, or all, which are cut or padded to the lengths `s`.
      #
      # @macro fourier
      def fftn(axes: nil, s: nil, norm: :backward) = Fourier.new(self, axes, s, norm).complex(:forward)

      # The inverse of {#fftn}.
      #
      # @macro fourier
      def ifftn(axes: nil, s: nil, norm: :backward) = Fourier.new(self, axes, s, norm).complex(:inverse)

      # {#rfft} along the last of the axes, and {#fft} along the others.
      #
      # @macro fourier
      def rfftn(axes: nil, s: nil, norm: :backward) = Fourier.new(self, axes, s, norm).from_real

      # The inverse of {#rfftn}. Give `s` if the last length is odd.
      #
      # @macro fourier
      def irfftn(axes: nil, s: nil, norm: :backward) = Fourier.new(self, axes, s, norm).to_real

      # @return [DeviceArray] {#fftn} of the last two axes
      def fft2(axes: [-2, -1], s: nil, norm: :backward) = fftn(axes:, s:, norm:)

      # @return [DeviceArray] {#ifftn} of the last two axes
      def ifft2(axes: [-2, -1], s: nil, norm: :backward) = ifftn(axes:, s:, norm:)

      # @return [DeviceArray] {#rfftn} of the last two axes
      def rfft2(axes: [-2, -1], s: nil, norm: :backward) = rfftn(axes:, s:, norm:)

      # @return [DeviceArray] {#irfftn} of the last two axes
      def irfft2(axes: [-2, -1], s: nil, norm: :backward) = irfftn(axes:, s:, norm:)

      # @param axes [Integer, Array<Integer>, nil] nil for all
      # @return [DeviceArray] a spectrum with the frequency 0 moved to its middle
      def fftshift(axes: nil) = rolled_by_half(axes, 1)

      # @return [DeviceArray] the inverse of {#fftshift}
      def ifftshift(axes: nil) = rolled_by_half(axes, -1)

      private

      def rolled_by_half(axes, sign)
        axes = Arguments.axes([], axes, shape)
        roll(shape.values_at(*axes).map { |length| sign * (length / 2) }, axis: axes)
      end
    end
  end
end
