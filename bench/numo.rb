# frozen_string_literal: true

# The programs of examples/numo, and single elements: ruby -Ilib bench/numo.rb [ROWS...]
#
# The peer is NumPy, or with a GPU and a million rows CuPy. Both sides start with the same data where they will use it,
# and end with the result on the host. A warm figure is the median of at least three calls, or of 0.5 s of them. As in
# bench/workloads.rb, our first calls have an empty cache, and the warm ones come from a second process.

require "open3"
require "tmpdir"
require "sgc/numo/replace"
require_relative "helper"
%w[kmeans gaussian_mixture ridge neural_network].each { require_relative "../examples/numo/#{_1}" }

def time_programs(x, labels)
  programs = { kmeans: -> { kmeans(x, 4) }, gaussian_mixture: -> { gaussian_mixture(x, 4) },
               ridge: -> { ridge(x, Numo::DFloat.cast(labels)) }, neural_network: -> { neural_network(x, labels)[0] } }
  programs.each do |name, program|
    times = []
    result = nil
    times << Bench.seconds { result = program.call.to_a } while times.size < 4 || times.drop(1).sum < 0.5
    puts [name, times.first, Bench.median(times.drop(1)), Numo::DFloat.cast(result).rms].join(" ")
  end
end

def time_elements(a)
  loops = { read: ->(i, done) { a[i, 3] while (done += 1) <= 200_000 },
            write: ->(i, done) { a[i, 3] = 1.5 while (done += 1) <= 200_000 } }
  loops.each do |name, work|
    times = Array.new(7) { Bench.seconds { work.call(77, 0) } / 200_000 }
    puts [name, times.first, Bench.median(times), 1].join(" ")
  end
end

def figures(*command)
  out, err, status = Open3.capture3(*command)
  abort "#{command.join(" ")} failed:\n#{out}#{err}" unless status.success?
  out.lines.map(&:split).to_h { |name, *numbers| [name, numbers.map(&:to_f)] }
end

def compare(rows, folder)
  peer, target = { 150 => ["numpy", 3], 1_000_000 => ["cupy", 0.7] }.fetch(rows, ["numpy", 1])
  x, labels = blobs(rows)
  File.binwrite(path = "#{folder}/table", Numo::DFloat.column_stack([x, labels]).to_binary)
  theirs = figures("python3", "#{__dir__}/peers/numo.py", peer, path)
  env = { "SGC_CACHE_DIR" => "#{folder}/cache" }
  cold, warm = Array.new(2) { figures(env, *Bench::RUBY, __FILE__, "--time", path) }
  theirs.each do |name, (first, later, size)|
    abort "#{name} gave #{warm[name].last}, and #{peer} #{size}" if (warm[name].last - size).abs > 1e-6 * size
    goal = %w[read write].include?(name) ? 3 : target
    ratio = format("%.2f", warm[name][1] / later)
    Bench.row name, rows, peer, Bench.duration(warm[name][1]), Bench.duration(later), ratio,
              "at most #{goal}", Bench.duration(cold[name][0]), Bench.duration(first)
  end
end

if ARGV.first == "--time"
  table = Numo::DFloat.from_binary(File.binread(ARGV.last)).reshape(nil, 9)
  x = table[true, 0...8] * 1
  labels = Numo::Int32.cast(table[true, 8])
  2.times { [x, labels].each(&:sum) }
  time_programs(x, labels)
  time_elements(x)
else
  Bench.heading "Program", "Rows", "Peer", "Warm", "Peer, warm", "Ratio", "Target", "First call", "Peer, first call"
  sizes = ARGV.map { Integer(_1) }
  sizes = [150, SGC.gpu? ? 1_000_000 : 100_000] if sizes.empty?
  Dir.mktmpdir { |folder| sizes.each { compare(_1, folder) } }
end
