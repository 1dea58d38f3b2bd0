# frozen_string_literal: true

require "rubycuda"
