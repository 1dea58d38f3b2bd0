# frozen_string_literal: true

# How fast Matrix#compare_to scores and prints, beside a Ruby loop that only formats the same lines.
#
#   ruby -Ilib bench/compare_to.rb

require "madison"
require_relative "helper"

ROWS = 4000
TARGET = 10 # million lines a second

def matrix(dimension, keys)
  random = Random.new(1)
  ROWS.times.inject(Madison::Matrix.new(:float, ROWS, dimension)) do |matrix, _|
    matrix << keys.sample(dimension, random:).to_h { [_1, random.rand] }
  end
end

# Millions of lines a second, at the median of three runs with both streams sent to /dev/null.
def rate(lines, &)
  $stdout = $stderr = File.open(File::NULL, "w")
  lines / Bench.median(Array.new(3) { Bench.seconds(&) }) / 1e6
ensure
  $stdout = STDOUT
  $stderr = STDERR
end

line = "%d\t %d\t %.3f\n"
peer = rate(500 * 1000) { 500.times { |i| 1000.times { |j| $stdout.write(format(line, i, j, j * 0.01)) } } }

puts "| Work, in million lines a second | Ours | Ruby's `format` alone | Ours / Ruby | At least |",
     "|---|---|---|---|---|"
{ "16 of 1,000 keys" => [16, 1000], "64 of 256 keys" => [64, 256],
  "all of 64 keys" => [64, 64] }.each do |work, (dimension, keys)|
  rows = matrix(dimension, Array.new(keys) { "key #{_1}" })
  ours = rate(ROWS * ROWS) { rows.compare_to(rows) }
  puts "| `compare_to`, #{ROWS} × #{ROWS} rows with #{work} | #{ours.round(1)} | #{peer.round(1)} | " \
       "#{(ours / peer).round(1)} | #{TARGET} |"
end
