# frozen_string_literal: true

# Principal component analysis: the few directions along which a table's rows differ most.
#
#   ruby -Ilib examples/pca.rb [TABLE.npy [COMPONENTS]]
#
# With no table, it makes one of 40 columns that are mixtures of three hidden causes, and a little noise.

require "rubycu"
include SGC::CU

def made_up_table
  causes = DeviceArray.rand_norm(2000, 3, seed: 1) * [5, 2, 1]
  causes.dot(DeviceArray.rand_norm(3, 40, seed: 2)) + DeviceArray.rand_norm(2000, 40, sigma: 0.3, seed: 3)
end

table = ARGV.empty? ? made_up_table : DeviceArray.load_npy(ARGV[0])
count = Integer(ARGV.fetch(1, 3))

# The columns of `directions` come in order of rising variance.
variances, directions = SGC::Linalg.eigh(table.transpose.cov)
components = directions.reverse(1)[true, 0...count]

centred = table - table.mean(axis: 0)
scores = centred.dot(components)
lost = SGC::Linalg.norm(centred - scores.dot(components.transpose)) / SGC::Linalg.norm(centred)

(variances.reverse[0...count] / variances.sum).each.with_index(1) do |share, number|
  puts format("component %<number>d explains %<percent>.3f%% of the variance", number:, percent: share * 100)
end
puts format("rebuilt from these, the table is off by %.3f%%", lost * 100)
