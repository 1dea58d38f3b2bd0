# frozen_string_literal: true

# What only programs written for the 2010 and 0.1 releases need. Nothing in the core depends on it.
require "sgc/cu/legacy/init"
require "sgc/cu/legacy/launches"
require "sgc/cu/legacy/module"
require "sgc/cu/legacy/spellings"
require "sgc/cu/legacy/structs"
require "sgc/cu/legacy/texref"
