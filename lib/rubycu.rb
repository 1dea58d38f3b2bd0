# frozen_string_literal: true

require "sgc/cu"

SGC.autoload :Cuda, "sgc/cuda"
autoload :Madison, "madison/autoload"
