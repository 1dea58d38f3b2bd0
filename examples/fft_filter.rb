# frozen_string_literal: true

# Takes the noise out of a picture with a low-pass filter, and writes the picture before and after, side by side.
#
#   ruby -Ilib examples/fft_filter.rb [OUTPUT.png [PICTURE.npy]]
#
# With no picture, it draws rings and adds noise to them.

require "rubycu"
include SGC::CU

# In cycles a pixel. The filter lets through 61% of a wave with this frequency, and less of a finer one.
CUTOFF = 0.06

def noisy_rings
  x, y = DeviceArray.meshgrid(DeviceArray.linspace(-4, 4, 400), DeviceArray.linspace(-3, 3, 300))
  ((x.hypot(y) * 6).cos + DeviceArray.rand_norm(300, 400, seed: 1)).cast(:float32)
end

output = ARGV.fetch(0, "filtered.png")
picture = ARGV[1] ? DeviceArray.load_npy(ARGV[1]) : noisy_rings
height, width = picture.shape

down = DeviceArray.fftfreq(height, dtype: :float32)[true, :new]
across = DeviceArray.rfftfreq(width, dtype: :float32)
gain = ((down.hypot(across) / CUTOFF).square / -2).exp
filtered = (picture.rfft2 * gain).irfft2(s: picture.shape)

picture.concatenate(filtered, axis: 1).save_png(output, min: filtered.min, max: filtered.max)
puts format("wrote %<output>s; the filter took out a deviation of %<noise>.4f", output:,
                                                                                noise: (picture - filtered).stddev)
