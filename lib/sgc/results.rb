# frozen_string_literal: true

require "sgc/native"

module SGC
  # The value of a block that is being timed.
  # @api private
  module Results
    # Queues the pending work of an array, or of the arrays in an Array, which would otherwise run untimed.
    def self.evaluate(value)
      (Array === value ? value : [value]).each { _1.evaluate if CU::DeviceArray === _1 && !_1.freed? }
    end
  end
  private_constant :Results
end
