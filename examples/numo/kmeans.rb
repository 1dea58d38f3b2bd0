# frozen_string_literal: true

# k-means clustering, written for Numo. It runs on that, or on this gem:
#
#   ruby -Ilib -rsgc/numo/replace examples/numo/kmeans.rb [ROWS]

require "numo/narray"
require_relative "blobs"

def kmeans(x, count, steps: 10)
  centres = x[0...count, true].dup
  steps.times do
    distances = ((x.expand_dims(1) - centres)**2).sum(axis: 2)
    labels = distances.argmin(axis: 1)
    count.times do |cluster|
      members = labels.eq(cluster).where
      centres[cluster, true] = x[members, true].mean(axis: 0) unless members.empty?
    end
  end
  centres
end

if $PROGRAM_NAME == __FILE__
  x, = blobs(Integer(ARGV.fetch(0, 1000)))
  p kmeans(x, 4)
end
