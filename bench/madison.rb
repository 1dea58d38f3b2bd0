# frozen_string_literal: true

# Madison against its peers, on real corpora. Prints a Markdown table for each.
#
#   ruby -Ilib bench/madison.rb [--no-peers] [glosses] [lemmas] [third] [articles]

require "etc"
require "json"
require "madison"
require "open3"
require_relative "helper"
require_relative "../test/madison/corpora"

# Measures one corpus.
class MadisonBench
  THREADS = Integer(ENV["MADISON_THREADS"] ||= Etc.nprocessors.to_s)
  MIB = 1 << 20
  WORDNET = { texts: 10, pairs: 1, cuda: 25, cuda_first: 20, cuda_hundred: 15, native: 5 }.freeze
  TARGETS = { glosses: WORDNET, lemmas: WORDNET, third: { native_first: 5 },
              articles: { cuda_first: 1, cuda_hundred: 1.5 } }.freeze

  def self.peers(names)
    corpora = names.map { |name| "#{Corpora.path(name)}:#{Corpora::TOKENS.fetch(name)}" }
    script = File.join(__dir__, "peers", "madison.py")
    out, status = Open3.capture2("python3", "-W", "ignore", script, THREADS.to_s, *corpora)
    status.success? ? JSON.parse(out) : {}
  rescue Errno::ENOENT
    {}
  end

  def initialize(name, peers)
    @name = name
    @peers = peers
    @texts = Corpora.texts(name)
    @targets = TARGETS.fetch(name)
  end

  def run
    puts "", "#{@name}:", ""
    Bench.heading("Work", "Peer", "Ours", "Peer, warm", "Peer / ours", "At least", "Ours, first", "Peer, first")
    versus "`from_texts`", timed(5) { fit(@texts) }, "TfidfVectorizer", :texts
    engine "GPU", :cuda, "pytorch" if SGC.gpu?
    engine "#{THREADS} threads", :native, "sparse_dot_topn"
    puts "", "GPU memory during `top_k`: #{device_memory / MIB} MiB." if SGC.gpu?
    growth if @targets == WORDNET
  end

  private

  def fit(texts) = Madison::Matrix.from_texts(texts, tokens: Corpora::TOKENS.fetch(@name))

  # Each first call is on a fresh matrix, and so includes its indexing and upload.
  def engine(label, engine, peer)
    runs = engine == :cuda ? 7 : 3
    ten, hundred = [10, 100].map { |k| fit(@texts).then { |docs| timed(runs) { docs.top_k(docs, k:, engine:) } } }
    pairs = fit(@texts).then { |docs| timed(runs) { docs.pairs(min_score: 0.8, engine:) { |_i, _j, score| score } } }
    versus "#{label}: `top_k`, k = 10", ten, "#{peer} 10", engine
    first_call(label, engine, peer)
    versus "#{label}: `top_k`, k = 100", hundred, "#{peer} 100", :"#{engine}_hundred"
    row "#{label}: `pairs` at 0.8", "our `top_k`", pairs, ten, :pairs
  end

  # The only large search of a fresh process, against a warm peer.
  def first_call(label, engine, peer)
    timing = "docs.then { |all| now = Time.now; all.top_k(all, engine: :#{engine}); Time.now - now }"
    ours = Bench.median(Array.new(3) { Float(in_fresh_process(@texts.size, timing, engine)) })
    versus "#{label}: the same, only call", [ours, ours], "#{peer} 10", :"#{engine}_first"
  end

  # The most that a fresh process takes beyond its context. The pool takes memory in large steps, and keeps it.
  def device_memory
    Integer(in_fresh_process(@texts.size, "SGC::CU::CUMemory.mem_info[:free].then { |free| top.call; " \
                                          "free - SGC::CU::CUMemory.mem_info[:free] }", :cuda))
  end

  # The peak of resident memory that a search adds to that of its texts.
  def host_memory(rows)
    peak = 'File.read("/proc/self/status")[/VmHWM:\s*(\d+)/, 1].to_i * 1024'
    Integer(in_fresh_process(rows, "(#{peak}).then { |before| top.call; #{peak} - before }", :native))
  end

  def in_fresh_process(rows, expression, engine)
    IO.popen([*Bench::RUBY, "-rmadison", "-e", <<~RUBY], &:read)
      texts = File.foreach(#{Corpora.path(@name).dump}).select.with_index { |_, i| i % #{@texts.size / rows} == 0 }
      Madison::Matrix.from_texts(["warm"]).top_k(engine: :#{engine})
      define_singleton_method(:docs) { Madison::Matrix.from_texts(texts, tokens: :#{Corpora::TOKENS.fetch(@name)}) }
      top = -> { docs.top_k(engine: :#{engine}) }
      print #{expression}
    RUBY
  end

  # The whole corpus against every tenth row of it.
  def growth
    sizes = [@texts, @texts.each_slice(10).map(&:first)]
    products = sizes.map { |texts| products(texts) }.reduce(:fdiv)
    times = { "on the GPU" => (:cuda if SGC.gpu?), "on the CPU" => :native }.compact.map do |label, engine|
      whole, tenth = sizes.map { |texts| fit(texts).then { |docs| timed(3) { docs.top_k(docs, engine:) }.last } }
      "#{(whole / tenth).round} times the time #{label}"
    end
    whole, tenth = [@texts.size, @texts.size / 10].map { |rows| host_memory(rows).fdiv(MIB) }
    puts "Ten times the rows make #{products.round} times the products, and take #{times.join(", ")}, and " \
         "#{(whole / tenth).round(1)} times the host memory (#{whole.round} MiB)."
  end

  # The products in an inverted-index join of ASCII texts with themselves.
  def products(texts)
    pattern = Corpora::TOKENS.fetch(@name) == :words ? /[a-z0-9]+/ : /(?=(.\S.))/
    texts.flat_map { |text| " #{text.downcase} ".scan(pattern).flatten.uniq }.tally.sum { |_, rows| rows**2 }
  end

  def versus(work, ours, peer, target)
    name = peer.split.first.sub("pytorch", "PyTorch")
    if @peers[peer]
      row(work, name, ours, @peers[peer], target)
    else
      Bench.row(work, "not measured", Bench.duration(ours[1]))
    end
  end

  def row(work, peer, ours, theirs, target)
    first, warm = ours.zip(theirs).map { |both| both.map { Bench.duration(_1) } }
    Bench.row(work, peer, *warm, (theirs.last / ours.last).round(1), @targets.fetch(target, "none"), *first)
  end

  # The seconds of the first call, and the median of the later ones.
  def timed(warm_runs, &)
    first, *warm = Array.new(1 + warm_runs) do
      GC.start
      Bench.seconds(&)
    end
    [first, Bench.median(warm)]
  end
end

$stdout.sync = true
with_peers = !ARGV.delete("--no-peers")
names, missing = (ARGV.empty? ? Corpora::TOKENS.keys : ARGV.map(&:to_sym)).partition { File.exist?(Corpora.path(_1)) }
missing.each { |name| warn "#{name} is left out: see bin/make-corpora" }
peers = with_peers ? MadisonBench.peers(names) : {}
# Creating the context and loading the kernels are paid once a process, and are not part of a first call.
Madison::Matrix.from_texts(%w[warm up]).top_k(engine: :cuda) if SGC.gpu?
names.each { |name| MadisonBench.new(name, peers.fetch(name.to_s, {})).run }
