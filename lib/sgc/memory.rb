# frozen_string_literal: true

require "sgc/memory/buffer"
require "sgc/memory/memory_pointer"

module SGC
  # Host buffers and pointers. None of it needs a device, unless a buffer is page-locked or managed.
  module Memory
  end
end
