# frozen_string_literal: true

# Counts bytes. Each block counts in shared memory, and then adds its counts to the result.

require "rubycu"
include SGC::CU

HISTOGRAM = SGC.kernel do |bytes, counts|
  bins = shared(:int32, 256)
  own_bins = thread_idx.x.step(255, block_dim.x)
  own_bins.each { |bin| bins[bin] = 0 }
  sync_threads
  grid_stride(bytes.size) { |i| atomic_add(bins, bytes[i], 1) }
  sync_threads
  own_bins.each { |bin| atomic_add(counts, bin, bins[bin]) }
end

if $PROGRAM_NAME == __FILE__
  counts = DeviceArray.zeros(256, dtype: :int32)
  HISTOGRAM.call(DeviceArray.from("mississippi".bytes, dtype: :uint8), counts, grid: 4, block: 256)
  puts "imps".chars.map { |letter| "#{letter}: #{counts[letter.ord]}" }.join(", ")
end
