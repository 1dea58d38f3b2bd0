# frozen_string_literal: true

# The methods that a kernel calls with no receiver.
module KernelMethods
  def Integer(number) = number.to_i
  def Float(number) = number.to_f
  def warp_size = 32
  def sync_threads_any(condition) = sync_threads_count(condition) > 0
  def sync_threads_all(condition) = sync_threads_count(!condition) == 0
  def warp_any(condition) = ballot(condition) != 0
  def warp_all(condition) = ballot(!condition) == 0
  def warp_sum(value) = _across_warp(value) { |a, b| a + b }
  def warp_min(value) = _across_warp(value) { |a, b| a._lesser(b) }
  def warp_max(value) = _across_warp(value) { |a, b| a._greater(b) }

  def loop
    yield while true
  end

  def grid_stride(count)
    indices = sequence(thread_index, count, thread_count, true)
    block_given? ? indices.each { |index| yield index } : indices
  end

  # A Float stays below the greatest float32 under 1, so that storing it cannot round it up to 1.
  def rand(limit = nil)
    return (random_bits >> 11) * (0.9999999403953552 / (2**53)) if limit.nil?
    return _rand_in(limit) if limit.is_a?(Range)

    check(limit > 0, ArgumentError, "`rand` needs a limit above 0, or a Range that is not empty")
    whole?(limit) ? random_bits % limit : rand * limit
  end

  def rand_norm(mean = 0.0, deviation = 1.0)
    mean + (deviation * Math.sqrt(-2.0 * Math.log(1.0 - rand)) * Math.cos(6.283185307179586 * rand))
  end

  def _rand_in(range)
    range.begin + rand(whole?(range.begin) && whole?(range.end) ? range.size : (range.end - range.begin).to_f)
  end

  # Lanes that have ended, or that the block lacks, are left out. Every lane gets the same result.
  def _across_warp(value)
    lanes = ballot(true)
    if lanes == 0xffff_ffff
      [16, 8, 4, 2, 1].each { |distance| value = yield(value, shuffle_xor(value, distance)) }
      return value
    end
    last = lanes.bit_length - 1
    result = shuffle(value, last)
    last.times { |lane| result = yield(result, shuffle(value, lane)) if (lanes >> lane).odd? }
    result
  end
end
