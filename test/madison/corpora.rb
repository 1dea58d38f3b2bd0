# frozen_string_literal: true

# The real corpora that bin/make-corpora writes: those in $CORPORA, or else a set made in tmp/.
module Corpora
  ROOT = File.expand_path("../..", __dir__)
  TOKENS = { glosses: :words, lemmas: :trigrams, third: :trigrams, articles: :words }.freeze

  # The file may be missing, if the package that it comes from is not installed.
  def self.path(name)
    dir = ENV.fetch("CORPORA") { File.join(ROOT, "tmp", "corpora") }
    path = File.join(dir, "#{name}.txt")
    unless ENV.key?("CORPORA") || File.size?(path)
      system(File.join(ROOT, "bin", "make-corpora"), dir, out: File::NULL, exception: true)
    end
    path
  end

  def self.texts(name) = File.readlines(path(name), chomp: true, encoding: "UTF-8")
end
