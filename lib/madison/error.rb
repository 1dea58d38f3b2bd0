# frozen_string_literal: true

module Madison
  # Work that could not be done, such as a result too large for memory. A caller's mistake is an
  # ArgumentError or a TypeError instead, and a failure of the device is an SGC::CU error.
  class Error < StandardError; end
end
