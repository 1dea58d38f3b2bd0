# frozen_string_literal: true

# Heat spreads over a plate: each inner cell becomes the mean of its four neighbours.

require "rubycu"
include SGC::CU

STENCIL = SGC.kernel do |from, to|
  x, y = thread_position
  height, width = from.shape
  if x.between?(1, width - 2) && y.between?(1, height - 2)
    to[y, x] = 0.25 * (from[y - 1, x] + from[y + 1, x] + from[y, x - 1] + from[y, x + 1])
  end
end

if $PROGRAM_NAME == __FILE__
  plate = DeviceArray.zeros(21, 31, dtype: :float32)
  plate[0, true] = 100
  spare = plate.dup
  500.times do
    STENCIL.call(plate, spare, threads: plate.shape.reverse)
    plate, spare = spare, plate
  end
  puts "The middle is at #{plate[10, 15].round(1)} degrees."
end
