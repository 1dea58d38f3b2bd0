# frozen_string_literal: true

require "sgc/memory"
