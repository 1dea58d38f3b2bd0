# frozen_string_literal: true

# Bundler is optional. These resolve against the installed gems, which `bin/setup --all` provides.
gemspec

gem "async"
gem "ffi"
gem "minitest"
gem "rake"
gem "rbs"
gem "rubocop"
