# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # Waits for the elements, and writes them as a PNG picture: gray for the shape `[height, width]`, and in colour
      # with a last axis of 3, or of 4 with opacity.
      #
      # @param target [String, Pathname, IO]
      # @param min [Numeric, nil] the value of black. By default it is 0 for uint8 and bools, and otherwise the least
      #   finite element. NaN is black too
      # @param max [Numeric, nil] the value of white: by default 255, true, or the greatest finite element
      # @return [self]
      def save_png(target, min: nil, max: nil)
        sizes = picture_sizes
        Files.write(target, [Arrays.png(levels(min, max).to_binary, sizes)])
        self
      end

      private

      def picture_sizes
        height, width, channels = ndim == 2 ? [*shape, 1] : shape
        is_picture = ndim.between?(2, 3) && [1, 3, 4].include?(channels) && shape.all?(1...(2**31))
        return [height, width, channels] if is_picture

        raise ArgumentError, "a picture needs the shape [height, width], or [height, width, 3 or 4], not #{shape}"
      end

      def levels(min, max)
        values = cast(:float64)
        least, greatest = { uint8: [0, 255], bool: [0, 1] }.fetch(dtype) do
          values.isfinite.where(values, Float::NAN).minmax
        end
        black, white = [min || least, max || greatest].map { |level| Arguments.number(level, "a level") / 2.0 }
        raise ArgumentError, "min, #{min}, is not below max, #{max}" if min && max && min >= max

        # Halves, whose difference cannot overflow.
        (((values / 2) - black) / (white > black ? white - black : 0.0) * 255).round.cast(:uint8)
      end
    end
  end
end
