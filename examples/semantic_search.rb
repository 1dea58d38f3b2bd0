# frozen_string_literal: true

# Searches the lines of a file by their meaning. The encoder of embed.rb feeds a Madison index, which is saved beside
# the file, so that only the first search has to encode it.
#
#   ruby semantic_search.rb MODEL_FOLDER FILE QUESTION

require "madison"
require_relative "embed"

folder, path, question = ARGV.map { |word| word.dup.force_encoding("UTF-8") }
abort "usage: ruby semantic_search.rb MODEL_FOLDER FILE QUESTION" unless question

encoder = SentenceEncoder.new(folder)
query = encoder.embed([question]).to_a.first
saved = "#{path}.madison"

unless File.exist?(saved) && File.mtime(saved) > File.mtime(path)
  index = Madison::Index.new(dimensions: query.size)
  lines = File.readlines(path, chomp: true, encoding: "BOM|UTF-8").reject { |line| line.strip.empty? }
  lines.each_slice(256) { |batch| index.add_all(batch.zip(encoder.embed(batch).to_a)) }
  index.save(saved)
end

Madison::Index.load(saved).search(query, k: 3).each do |line, score|
  puts format("%<score>.2f  %<line>s", score:, line:)
end
