# frozen_string_literal: true

require "madison/whole_file"

module Madison
  # Draws the scores of a {Matrix}, which includes this module.
  module Heatmap
    # Writes the scores as a PNG of 1000 × 1000 pixels, with this matrix's rows running upwards and `other`'s across.
    # Past 720 rows, each cell shows the highest of the scores that it covers; they are never all held at once.
    # Other Ruby threads keep running, and the file is either complete or untouched.
    #
    # @example
    #   docs.heatmap(path: "scores.png", title: "Support tickets")
    #
    # @param other [Matrix]
    # @param path [String, Pathname, IO] the file to write, or an open one
    # @param title [String] in Latin letters; others are drawn as "?"
    # @param x_label [String] under the axis of `other`
    # @param y_label [String] beside the axis of this matrix
    # @param number_from [Integer] the number shown for the first row
    # @param metric [Symbol] `:cosine`, `:dot` or `:sqrt_dot`
    # @param engine [Symbol, nil] `:cuda` or `:native`; left out, the quicker one
    # @param memory [Integer, nil] the bytes of working memory to stay within
    # @yieldparam done [Integer] the rows finished so far
    # @yieldparam total [Integer] the rows in all
    # @return [String, Pathname, IO] `path`
    def heatmap(other = self, path:, title: "Similarity", x_label: "Row j", y_label: "Row i", number_from: 0,
                metric: :cosine, engine: nil, memory: nil, &progress)
      query = search(other || self, metric:, engine:, memory:)
      words = [title, x_label, y_label, metric].map { _1.to_s.encode("UTF-8", invalid: :replace, undef: :replace) }
      with_io(path) { |io| io.write(query.heatmap(words, number_from, progress)) }
      path
    end

    private

    # A Pathname has a `write` too, but one that could leave half a file.
    def with_io(path, &)
      path.respond_to?(:binmode) ? yield(path.binmode) : WholeFile.write(File.path(path), &)
    end
  end
end
