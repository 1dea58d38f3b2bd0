# frozen_string_literal: true

require "sgc/cu/enums"
require "sgc/memory"
require "sgc/cu/buffers"
require "sgc/cu/context"
require "sgc/cu/device"
require "sgc/cu/device_array"
require "sgc/cu/device_ptr"
require "sgc/cu/event"
require "sgc/cu/function"
require "sgc/cu/graph"
require "sgc/cu/linking"
require "sgc/cu/memory"
require "sgc/cu/module"
require "sgc/cu/profiler"
require "sgc/cu/stream"
require "sgc/cu/struct"
require "sgc/cu/surface"
require "sgc/cu/texture"
require "sgc/cu/legacy"
require "sgc/last_warnings"
require "sgc/profile"
require "sgc/ruby_kernel"

# The gem's namespace.
module SGC
  autoload :Linalg, "sgc/linalg"

  # CUDA's driver API, and all that is built on it. Programs `include SGC::CU`.
  module CU
    include Memory

    module_function

    # @return [Integer] 1000 × major + 10 × minor of the newest CUDA that the driver supports
    def driver_version = Native.driver_version
  end
end
