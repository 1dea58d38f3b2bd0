# frozen_string_literal: true

# Madison's dense search against its peers, and how its index and its groups scale. Prints Markdown tables.
#
#   ruby -Ilib bench/madison_index.rb [dense] [copies] [names] [index]

require "etc"
require "json"
require "madison"
require "open3"
require "tmpdir"
require_relative "helper"
require_relative "../test/madison/corpora"

THREADS = Integer(ENV["MADISON_THREADS"] ||= Etc.nprocessors.to_s)
ENGINE = SGC.gpu? ? :cuda : :native

def median_seconds(runs = 5, &) = Bench.median(Array.new(runs) { Bench.seconds(&) })

# Two random WordNet lemmas each.
def names(count)
  lemmas = Corpora.texts(:lemmas)
  random = Random.new(1)
  Array.new(count) { "#{lemmas.sample(random:)} #{lemmas.sample(random:)}" }
end

def dense_peer(name, path)
  out, status = Open3.capture2("python3", File.join(__dir__, "peers", "madison_dense.py"), name, path, THREADS.to_s)
  JSON.parse(out) if status.success?
end

def dense
  count, peer, target = SGC.gpu? ? [200_000, "PyTorch", 6] : [30_000, "faiss", 1]
  vectors = SGC::CU::DeviceArray.rand_norm(count, 384, dtype: :float32, seed: 1)
  theirs = Dir.mktmpdir do |dir|
    File.binwrite("#{dir}/vectors", vectors.to_binary)
    dense_peer(peer, "#{dir}/vectors")
  end
  rows = Madison::Matrix.from_dense(vectors)
  first, warm = [1, 3].map { |runs| median_seconds(runs) { rows.top_k(rows, engine: ENGINE) } }
  Bench.heading("Work", "Peer", "Ours, warm", "Peer, warm", "Peer / ours", "At least", "Ours, first", "Peer, first")
  their_first, their_warm = theirs&.map { Bench.duration(_1) }
  Bench.row("Top 10 of #{count} × 384", peer, Bench.duration(warm), their_warm || "not measured",
            theirs && (theirs.last / warm).round(1), target, Bench.duration(first), their_first)
end

def copies
  Bench.heading("Identical rows", "`groups`", "`top_k`")
  [250_000, 1_000_000, 4_000_000].each do |count|
    times = [[:groups, { min_score: 0.9 }], [:top_k, {}]].map do |task, options|
      rows = Madison::Matrix.from_texts(["not available"] * count)
      Bench.duration(Bench.seconds { rows.public_send(task, engine: ENGINE, **options) })
    end
    Bench.row(count, *times)
  end
end

def groups_of_names
  Bench.heading("Names", "`from_texts`", "`groups` at 0.8, first", "Warm")
  (SGC.gpu? ? [1_000_000, 4_000_000] : [100_000]).each do |count|
    texts = names(count)
    rows = nil
    making = Bench.seconds { rows = Madison::Matrix.from_texts(texts, tokens: :trigrams) }
    grouping = Array.new(2) { Bench.seconds { rows.groups(min_score: 0.8, engine: ENGINE) } }
    Bench.row(count, *[making, *grouping].map { Bench.duration(_1) })
  end
end

def index
  Bench.heading("Records", "Build", "Load and one query", "Build / that", "Search", "With `where:`", "Add", "Delete")
  [10_000, 1_000_000].each do |count|
    records = names(count).each_with_index.to_h { |name, id| [id, { name:, city: "City #{id % 100}" }] }
    built = Madison::Index.new(fields: { name: 3, city: 1 })
    building = Bench.seconds { built.add_all(records) }
    loading = load_and_query(built)
    Bench.row(count, Bench.duration(building), Bench.duration(loading), (building / loading).round,
              *live_times(built, records.values.first(1000)).map { Bench.duration(_1) })
  end
end

# In a fresh process, with the file in the system's cache.
def load_and_query(index)
  Dir.mktmpdir do |dir|
    index.save("#{dir}/index")
    program = 'now = Time.now; Madison::Index.load(ARGV[0]).search({ name: "garden centre" }); print Time.now - now'
    Bench.median(Array.new(3) { Float(IO.popen([*Bench::RUBY, "-rmadison", "-e", program, "#{dir}/index"], &:read)) })
  end
end

# The mean time of each.
def live_times(index, records)
  [->(record, _) { index.search(record) }, ->(record, _) { index.search(record, where: record.slice(:city)) },
   ->(record, id) { index.add("new#{id}", record) }, ->(_, id) { index.delete(id) }].map do |work|
    GC.start
    Bench.seconds { records.each_with_index { |record, id| work.call(record, id) } } / records.size
  end
end

$stdout.sync = true
# Making the context and loading the kernels are paid once a process, and are not part of a first call.
[Madison::Matrix.from_texts(%w[warm up]), Madison::Matrix.from_dense([[1], [2]])].each { _1.top_k(engine: ENGINE) }
parts = { "dense" => :dense, "copies" => :copies, "names" => :groups_of_names, "index" => :index }
(ARGV.empty? ? parts.keys : ARGV).each do |name|
  send(parts.fetch(name))
  puts
end
