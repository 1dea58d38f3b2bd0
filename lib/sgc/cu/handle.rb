# frozen_string_literal: true

require "sgc/cu/enums"
require "sgc/memory/address"

module SGC
  # The methods of every wrapper of a driver handle. `new` gives an empty one, whose use raises.
  module Handle
    # @return [Address] the driver's handle, for other libraries; null if the wrapper is empty
    def to_api = Address.handle(native_handle)

    # @return [String]
    def inspect = "#<#{self.class} #{empty_handle? ? "empty" : format("0x%x", native_handle)}>"
  end
  private_constant :Handle
end
