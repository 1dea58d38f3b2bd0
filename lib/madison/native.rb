# frozen_string_literal: true

require "sgc/cu"

module Madison
  # The extension's internals.
  Native = SGC.const_get(:Native)
  private_constant :Native
end
