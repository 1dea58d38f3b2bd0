# frozen_string_literal: true

# Madison against its peers, on real corpora. Prints a Markdown table.
#
#   ruby -Ilib bench/madison.rb [--no-peers] [glosses] [lemmas] [articles]

require "etc"
require "json"
require "madison"
require "open3"
require_relative "../test/madison/corpora"

# Measures one corpus.
class MadisonBench
  THREADS = Integer(ENV["MADISON_THREADS"] ||= Etc.nprocessors.to_s)
  MIB = 1 << 20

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
    @targets = name != :articles
  end

  def run
    versus "`from_texts`", best_of(5) { fit(@texts) }, "TfidfVectorizer", 10
    engine "GPU", :cuda, "pytorch", 25 if SGC.gpu?
    engine "CPU engine, #{THREADS} threads,", :native, "sparse_dot_topn", 5
    growth if @targets
  end

  private

  def fit(texts) = Madison::Matrix.from_texts(texts, tokens: Corpora::TOKENS.fetch(@name))

  def engine(label, engine, peer, target)
    docs = fit(@texts)
    runs = engine == :cuda ? 7 : 2
    versus "#{label} `top_k(m, k: 10)`, first call", seconds { docs.top_k(docs, engine:) }, "#{peer} 10"
    warm = best_of(runs) { docs.top_k(docs, engine:) }
    versus "#{label} `top_k(m, k: 10)`, warm", warm, "#{peer} 10", target
    versus "#{label} `top_k(m, k: 100)`, warm", best_of(runs / 2) { docs.top_k(docs, k: 100, engine:) }, "#{peer} 100"
    pairs = best_of(runs) { docs.pairs(min_score: 0.8, engine:) { |_i, _j, score| score } }
    row "#{label} `pairs(min_score: 0.8)`, to a block", ms(pairs), "`top_k` #{ms(warm)}", times(warm / pairs),
        target_of(1)
    return unless engine == :cuda

    row "GPU memory during `top_k(m, k: 10)`", "#{device_memory / MIB} MiB", "", "", "under 1 GB"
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
    IO.popen([RbConfig.ruby, "-I", File.expand_path("../lib", __dir__), "-rmadison", "-e", <<~RUBY], &:read)
      texts = File.foreach(#{Corpora.path(@name).dump}).select.with_index { |_, i| i % #{@texts.size / rows} == 0 }
      Madison::Matrix.from_texts(["warm"]).top_k(engine: :#{engine})
      top = -> { Madison::Matrix.from_texts(texts, tokens: :#{Corpora::TOKENS.fetch(@name)}).top_k(engine: :#{engine}) }
      print #{expression}
    RUBY
  end

  # The whole corpus against every tenth row of it.
  def growth
    sizes = [@texts, @texts.each_slice(10).map(&:first)]
    products = sizes.map { |texts| products(texts) }.reduce(:fdiv)
    { "GPU" => (:cuda if SGC.gpu?), "CPU engine" => :native }.compact.each do |label, engine|
      whole, tenth = sizes.map { |texts| fit(texts).then { |docs| best_of(2) { docs.top_k(docs, engine:) } } }
      row "Ten times the rows: #{label} time", ms(whole), "a tenth #{ms(tenth)}", times(whole / tenth),
          "at most #{times(products)}, as the products"
    end
    whole, tenth = [@texts.size, @texts.size / 10].map { |rows| host_memory(rows).fdiv(MIB) }
    row "Ten times the rows: host memory", "#{whole.round} MiB", "a tenth #{tenth.round} MiB", times(whole / tenth),
        "at most 10 ×"
  end

  # The products in an inverted-index join of ASCII texts with themselves.
  def products(texts)
    pattern = Corpora::TOKENS.fetch(@name) == :words ? /[a-z0-9]+/ : /(?=(.\S.))/
    texts.flat_map { |text| " #{text.downcase} ".scan(pattern).flatten.uniq }.tally.sum { |_, rows| rows**2 }
  end

  def versus(work, ours, peer, target = nil)
    theirs = @peers[peer]
    row work, ms(ours), "#{peer.split.first} #{theirs ? ms(theirs) : "not measured"}", theirs && times(theirs / ours),
        target_of(target)
  end

  def target_of(ratio) = ("at least #{ratio} ×" if ratio && @targets)
  def row(work, *cells) = puts("| #{@name}: #{work} | #{cells.join(" | ")} |")
  def ms(seconds) = format("%.1f ms", seconds * 1000)
  def times(ratio) = format("%.1f ×", ratio)
  def best_of(runs, &) = Array.new(runs) { seconds(&) }.min

  def seconds
    GC.start
    began = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    yield
    Process.clock_gettime(Process::CLOCK_MONOTONIC) - began
  end
end

$stdout.sync = true
with_peers = !ARGV.delete("--no-peers")
names, missing = (ARGV.empty? ? Corpora::TOKENS.keys : ARGV.map(&:to_sym)).partition { File.exist?(Corpora.path(_1)) }
missing.each { |name| warn "#{name} is left out: see bin/make-corpora" }
peers = with_peers ? MadisonBench.peers(names) : {}
# Creating the context and loading the kernels are paid once a process, and are not part of a first call.
Madison::Matrix.from_texts(%w[warm up]).top_k
puts "| Work | Ours | Peer | Ratio | Target |", "|---|---|---|---|---|"
names.each { |name| MadisonBench.new(name, peers.fetch(name.to_s, {})).run }
