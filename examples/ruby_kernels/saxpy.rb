# frozen_string_literal: true

# y = a * x + y, with a thread for each element.

require "rubycu"
include SGC::CU

SAXPY = SGC.kernel do |a, x, y|
  i = thread_index
  y[i] += a * x[i] if i < y.size
end

if $PROGRAM_NAME == __FILE__
  x = DeviceArray.from([1, 2, 3], dtype: :float32)
  y = DeviceArray.ones(3, dtype: :float32)
  SAXPY.call(2.0, x, y, threads: y.size)
  p y.to_a
end
