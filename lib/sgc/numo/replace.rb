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
%w[narray narray/alt linalg linalg/alt linalg/autoloader linalg/linalg].each { $LOADED_FEATURES << "numo/#{_1}.rb" }
