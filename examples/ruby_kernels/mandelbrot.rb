# frozen_string_literal: true

# The Mandelbrot set: how many steps each point takes to escape.

require "rubycu"
include SGC::CU

# The points have the precision of `reals` and `imaginaries`.
MANDELBROT = SGC.kernel do |reals, imaginaries, limit, steps|
  x, y = thread_position
  next unless x < reals.size && y < imaginaries.size

  c = Complex(reals[x], imaginaries[y])
  z = 0i
  count = 0
  while count < limit && z.abs2 <= 4
    z = (z * z) + c
    count += 1
  end
  steps[y, x] = count
end

if $PROGRAM_NAME == __FILE__
  steps = DeviceArray.empty(23, 72, dtype: :int32)
  reals = DeviceArray.linspace(-2.1, 0.7, 72)
  MANDELBROT.call(reals, DeviceArray.linspace(-1.2, 1.2, 23), 50, steps, threads: [72, 23])
  steps.to_a.each { |row| puts row.map { |count| " .:-=+*#"[count / 7] }.join }
end
