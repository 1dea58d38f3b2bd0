# frozen_string_literal: true

require "sgc/native"

# CUDA for Ruby.
module SGC
  # The CPU device's warnings that no wait has shown, and its leaks, are told as the process ends. A finalizer runs
  # after every `at_exit` block, and so after a suite of tests too.
  LAST_WARNINGS = Object.new
  private_constant :LAST_WARNINGS

  ObjectSpace.define_finalizer(LAST_WARNINGS) do
    if Native.last_warnings
      $stdout.flush
      exit!(1)
    end
  end
end
