# frozen_string_literal: true

require "sgc/cu/device"

module SGC
  module CU
    # The driver starts on first use, so no program needs this.
    class CUInit
      # Starts the driver now. It may be called any number of times.
      #
      # @param flags [Integer] 0
      # @return [nil]
      # @raise [CUNoDeviceError] if `SGC_DEVICE=gpu` and there is none
      def self.init(flags = 0)
        raise Error.for_status(CUResult::ERROR_INVALID_VALUE, "CUInit.init takes no flags") unless flags.eql?(0)

        CUDevice.count
        nil
      end
    end
  end
end
