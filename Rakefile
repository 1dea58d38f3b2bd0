# frozen_string_literal: true

# The tasks are in rakelib/, one file a topic; `rake -T` lists them. Loading them needs no RubyGems, Bundler or cargo.

task default: :test
