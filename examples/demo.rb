# frozen_string_literal: true

# What bin/demo runs: a kernel, then a search for similar texts among WordNet's definitions or the lines of a file.

require "rubycu"
require "madison/cli"

include SGC::CU

# Without a GPU, this many definitions take a few seconds at most.
CPU_DEFINITIONS = 30_000
SHOWN = 5

def timed
  start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  [yield, (Process.clock_gettime(Process::CLOCK_MONOTONIC) - start).round(3)]
end

def launch_a_kernel
  saxpy = CUModule.compile(<<~CUDA).function("saxpy")
    __global__ void saxpy(float a, const float* x, float* y, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] += a * x[i];
    }
  CUDA
  x = DeviceArray.from([1, 2, 3], dtype: :float32)
  y = DeviceArray.from([10, 20, 30], dtype: :float32)
  saxpy.call(2, x, y, 3, threads: 3)
  puts "A CUDA C kernel on #{CUDevice.get(0).name}:", "  2 * [1, 2, 3] + [10, 20, 30] = #{y.to_a}", ""
end

def definitions
  folder = ENV.fetch("WORDNET", "/usr/share/wordnet")
  files = %w[noun verb adj adv].map { File.join(folder, "data.#{_1}") }
  missing = files.find { !File.file?(_1) }
  abort "There is no #{missing}. Install wordnet-base, set WORDNET to its folder, or give a file." if missing

  all = files.flat_map { File.readlines(_1, encoding: "UTF-8") }.grep_v(/\A  /).map { _1.split("|", 2).last.strip }
  SGC.gpu? ? all : all.first(CPU_DEFINITIONS)
end

# As the madison command reads them: in UTF-8, UTF-16 or Windows-1252, with any line ends.
def lines_of(path)
  Madison::CLI::Input.read(path, format: "lines").texts(0).reject(&:empty?)
rescue Madison::Error, SystemCallError => e
  abort e.message
end

def find_similar(texts, what)
  matrix, weighing = timed { Madison::Matrix.from_texts(texts) }
  neighbors, searching = timed { matrix.top_k(k: 10) }
  puts "The 10 nearest of each of #{texts.size} #{what}, on #{SGC.gpu? ? CUDevice.get(0).name : "the CPU engine"}:",
       "  #{weighing} s to weigh the words, #{searching} s to index them and search"
  neighbors
end

# The best matches, or for a long list some good ones from all through it.
def examples(neighbors)
  best = neighbors.each_with_index.filter_map { |((j, score), *), i| [[i, j].sort, score] if j }.to_h
  good = best.select { |_, score| score.between?(0.7, 0.95) }
  good.size > 100 ? good.each_slice(good.size / SHOWN).map(&:last).first(SHOWN) : best.max_by(SHOWN, &:last)
end

def show(texts, matches)
  puts "", "  No two of them share a word." if matches.empty?
  matches.each { |(i, j), score| puts "", format("  %.2f  ", score) + brief(texts[i]), "        #{brief(texts[j])}" }
end

def brief(text) = (text.size > 110 ? "#{text[0, 107]}..." : text).gsub(/[[:cntrl:]]/, " ")

path = ARGV.first
texts = path ? lines_of(path) : definitions
launch_a_kernel
show(texts, examples(find_similar(texts, path ? "lines" : "WordNet definitions")))
puts "", "For whole results, and for CSV files, see exe/madison --help."
