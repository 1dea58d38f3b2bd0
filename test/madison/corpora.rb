# frozen_string_literal: true

# The real corpora that bin/make-corpora writes: those in $CORPORA, or else a set made in tmp/.
module Corpora
  ROOT = File.expand_path("../..", __dir__)
  TOKENS = { glosses: :words, lemmas: :trigrams, articles: :words }.freeze

  def self.dir
    @dir ||= ENV.fetch("CORPORA") do
      File.join(ROOT, "tmp", "corpora").tap do |dir|
        made = TOKENS.keys.all? { |name| File.size?(File.join(dir, "#{name}.txt")) }
        system(File.join(ROOT, "bin", "make-corpora"), dir, out: File::NULL, exception: true) unless made
      end
    end
  end

  def self.path(name) = File.join(dir, "#{name}.txt")
  def self.texts(name) = File.readlines(path(name), chomp: true, encoding: "UTF-8")
end
