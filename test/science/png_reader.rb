# frozen_string_literal: true

require "zlib"

# Reads a gray or colour picture of 8 bits a sample, by the PNG specification.
module PngReader
  module_function

  # The bytes of each row.
  def rows(path)
    bytes = File.binread(path)
    width, _, _, colour = bytes.unpack("NNCC", offset: 16)
    step = { 0 => 1, 2 => 3 }.fetch(colour)
    start = bytes.index("IDAT")
    rows = Zlib.inflate(bytes[start + 4, bytes.unpack1("N", offset: start - 4)]).bytes.each_slice(1 + (width * step))
    zeros = [0] * (width * step)
    rows.reduce([zeros]) { |done, (filter, *row)| done << unfiltered(filter, row, done.last, step) }.drop(1)
  end

  def unfiltered(filter, row, above, step)
    row.each_with_index.with_object([]) do |(byte, at), done|
      left, corner = [done, above].map { at >= step ? _1[at - step] : 0 }
      paeth = [left, above[at], corner].min_by { (left + above[at] - corner - _1).abs }
      done << ((byte + [0, left, above[at], (left + above[at]) / 2, paeth][filter]) % 256)
    end
  end
end
