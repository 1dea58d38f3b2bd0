# frozen_string_literal: true

require "zlib"

module Madison
  # The 32-bit Integers that stand for other keys in `Matrix#keys`.
  #
  # One table serves the whole process, so that a number copied from one matrix to another, or compared by a user's
  # kernel, keeps its meaning. Only the keys of matrices whose buffers were asked for are entered.
  #
  # @api private
  module StandIns
    INT32 = -(2**31)...(2**31)

    # Far from the Integers that people use as keys.
    RANGE = -(2**31)...-(2**30)

    @numbers = {}
    @keys = {}
    @lock = Mutex.new

    class << self
      # The number comes from the key's text, so it is the same in every run unless another key got there first.
      def number_for(key)
        return key if key.is_a?(Integer) && INT32.cover?(key)

        @numbers[key] || enter(key, Zlib.crc32(key.to_s, Zlib.crc32(key.class.to_s)))
      end

      def key_for(number) = @keys.fetch(number, number)

      private

      def enter(key, digest)
        @lock.synchronize do
          @numbers[key] ||= begin
            digest += 1 while @keys.key?(number = RANGE.begin + (digest % RANGE.size))
            @keys[number] = key
            number
          end
        end
      end
    end
  end
  private_constant :StandIns
end
