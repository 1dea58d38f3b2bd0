# frozen_string_literal: true

# Made-up data for these examples: rows of eight numbers around four centres, and the number of each row's centre.
def blobs(rows)
  labels = Numo::Int32.new(rows).seq % 4
  centres = Numo::DFloat.new(4, 8).rand(-4, 4)
  [centres[labels, true] + Numo::DFloat.new(rows, 8).rand_norm, labels]
end
