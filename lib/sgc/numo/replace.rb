# frozen_string_literal: true

# Makes SGC::Numo the top-level Numo, so that a program for Numo runs unchanged:
#
#   ruby -rsgc/numo/replace train.rb

require "sgc/numo"

if defined?(Numo) && !Numo.equal?(SGC::Numo)
  raise LoadError, "the real Numo is loaded already; require \"sgc/numo/replace\" before it, as `ruby -r` does, " \
                   "or use SGC::Numo beside it"
end

Numo = SGC::Numo

# Ruby does not look for a feature that is on this list.
$LOADED_FEATURES.concat(%w[
  numo/narray.rb numo/narray/alt.rb numo/linalg.rb numo/linalg/alt.rb numo/linalg/autoloader.rb numo/linalg/linalg.rb
])
