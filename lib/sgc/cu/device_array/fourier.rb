# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # Transforms of any axes, in terms of the few kinds that the extension has.
      # @api private
      class Fourier
        # cuFFT makes a launch for each slab of a middle axis. Beyond these, moving the axis to the end is quicker.
        MOST_SLABS = 8

        # `lengths` has nil for an axis that keeps its own, or is nil for all of them.
        def initialize(array, axes, lengths, norm)
          @array = array
          @norm = Arguments.choice(norm || :backward, "norm", %i[backward ortho forward])
          axes ||= lengths ? [*-[*lengths].size..-1] : [*0...array.ndim]
          @axes = [*axes].map { |axis| Arguments.axis(axis, array.shape) }
          @lengths = lengths ? [*lengths] : [nil] * @axes.size
          return if @axes.uniq == @axes && @axes.size == @lengths.size && !@axes.empty?

          raise ArgumentError, "a transform needs distinct axes and a length for each, not #{@axes} and #{@lengths}"
        end

        def complex(direction)
          signal = resized(lengths)
          scaled(along_all(signal, direction, @axes), direction, lengths)
        end

        def from_real
          raise TypeError, "rfft needs real numbers, not #{@array.dtype}; use fft" if @array.complex?

          signal = resized(lengths)
          spectrum = if @axes.last == signal.ndim - 1
                       along_all(signal, :from_real, @axes)
                     else
                       along_all(moved(signal, :from_real, @axes.last), :forward, @axes[...-1])
                     end
          scaled(spectrum, :forward, lengths)
        end

        def to_real
          axis = @axes.last
          @lengths = [*@lengths[...-1], @lengths.last || (2 * (@array.shape[axis] - 1))]
          *others, length = lengths
          spectrum = along_all(resized([*others, (length / 2) + 1]), :inverse, @axes[...-1]).swapaxes(axis, -1)
          spectrum = scaled(symmetric(spectrum, length), :inverse, lengths)
          Arrays.transform(spectrum, :to_real, spectrum.ndim - 1, [length]).swapaxes(axis, -1).contiguous
        end

        private

        def lengths
          @axes.zip(@lengths).map do |axis, given|
            length = Arguments.integer(given || @array.shape[axis], "the length of a transform")
            length.positive? ? length : raise(ArgumentError, "a transform needs a length of at least 1, not #{length}")
          end
        end

        # Cut short, or padded with zeros.
        def resized(lengths)
          shape = @array.shape
          wanted = shape.dup.tap { |all| @axes.zip(lengths) { |axis, length| all[axis] = length } }
          return @array if wanted == shape

          kept = @array[*shape.zip(wanted).map { |both| 0...both.min }, false]
          kept.shape == wanted ? kept : kept.pad(wanted.zip(kept.shape).map { |length, has| [0, length - has] })
        end

        # Up to three last axes go together.
        def along_all(array, direction, axes)
          together = (array.ndim - 1).downto(0).first(3).take_while { axes.include?(_1) }
          array = Arrays.transform(array, direction, together.last, array.shape.last(together.size)) if together.any?
          rest = direction == :inverse ? :inverse : :forward
          (axes - together).reduce(array) { |partial, axis| along(partial, rest, axis) }
        end

        def along(array, direction, axis)
          return moved(array, direction, axis) if SGC.gpu? && array.shape.first(axis).reduce(1, :*) > MOST_SLABS

          Arrays.transform(array, direction, axis, [array.shape[axis]])
        end

        def moved(array, direction, axis)
          lines = array.swapaxes(axis, -1)
          Arrays.transform(lines, direction, lines.ndim - 1, lines.shape.last(1)).swapaxes(axis, -1).contiguous
        end

        # A real signal's first term is real, and so is its middle one. cuFFT does not ignore their imaginary parts.
        def symmetric(spectrum, length)
          return Arrays.complex(spectrum, 0) unless spectrum.complex?

          places = Arrays.positions(spectrum, [spectrum.shape.last])
          Arrays.complex(spectrum.real, ((places >= 1) & (places < (length + 1) / 2)).where(spectrum.imag, 0))
        end

        def scaled(array, direction, lengths)
          return array if @norm == (direction == :inverse ? :forward : :backward)

          array * (lengths.reduce(:*)**(@norm == :ortho ? -0.5 : -1.0))
        end
      end
      private_constant :Fourier
    end
  end
end
