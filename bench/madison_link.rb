# frozen_string_literal: true

# How well Madison.link does with no tuning, and how `madison link` scales. Prints Markdown tables.
#
#   ruby -Ilib bench/madison_link.rb [FOLDER] [quality] [scale]
#
# FOLDER, or $LINKING, holds abt-buy/, amazon-google/ and dblp-acm/, each with left.csv, right.csv and matches.csv.
# docs/performance.md says where they come from. Without it, only invented lists are measured.

require "csv"
require "madison"
require "tmpdir"
require_relative "helper"
require_relative "../test/madison/invented_lists"

SETS = { "abt-buy" => [%w[name], 92.5], "amazon-google" => [%w[title], 65],
         "dblp-acm" => [%w[title authors year], 98.5] }.freeze
SHARES = [0.5, 0.15, 0.05].freeze
PARTS = ARGV & %w[quality scale]
FOLDER = (ARGV - PARTS).first || ENV.fetch("LINKING", nil)

def public_set(name, columns)
  left, right, matches = %w[left right matches].map do |file|
    CSV.read(File.join(FOLDER, name, "#{file}.csv"), headers: true, encoding: "UTF-8")
  end
  places = [left, right].map { _1["id"].each_with_index.to_h }
  texts = [left, right].map { |table| table.map { _1.values_at(*columns).join(" ") } }
  InventedLists::Lists.new(*texts, matches.map { [places.first.fetch(_1[0]), places.last.fetch(_1[1])] })
end

# The F1 at the threshold that labels would have chosen.
def best_f1(lists)
  truth = lists.truth.to_h { [_1, true] }
  right = count = 0
  Madison.link(lists.left, lists.right, min_score: 0.1).group_by(&:last).sort.reverse.map do |_, links|
    right += links.count { truth[_1.first(2)] }
    200.0 * right / ((count += links.size) + truth.size)
  end.max
end

def measure(lists)
  links = Madison.link(lists.left, lists.right)
  format("%<f1>.1f (%<best>.1f)", f1: lists.f1(links), best: best_f1(lists))
end

def quality
  sets = FOLDER ? SETS.to_h { |name, (columns, _)| [name, public_set(name, columns)] } : {}
  puts "No folder was given, so the public sets are not measured.", "" unless FOLDER
  invented = InventedLists.new(Random.new(1))
  sets.update("invented people" => invented.people(5000), "invented restaurants" => invented.restaurants(800))
  Bench.heading("Lists", "Threshold", "F1", "At least", *SHARES.map { "#{(100 * _1).round}% of pairs" }, "No pairs")
  sets.each do |name, lists|
    apart = lists.thinned(0, Random.new(1))
    Bench.row(name, Madison.link(lists.left, lists.right).min_score, measure(lists), SETS.dig(name, 1) || "none",
              *SHARES.map { measure(lists.thinned(_1, Random.new(1))) },
              "#{Madison.link(apart.left, apart.right).size} of #{[apart.left.size, apart.right.size].min}")
  end
  counts = sets.values.permutation(2).map { |ours, theirs| Madison.link(ours.left, theirs.right).size }
  puts "", "The #{counts.size} pairings of unrelated lists give #{counts.sum} links in all.", ""
end

# Runs the command in a process of its own, and gives its seconds and its peak resident mebibytes.
def command(*arguments)
  program = 'status = Madison::CLI.run(ARGV); print File.read("/proc/self/status")[/VmHWM:\s*(\d+)/, 1]; exit status'
  peak = nil
  seconds = Bench.seconds { peak = IO.popen([*Bench::RUBY, "-rmadison/cli", "-e", program, *arguments], &:read) }
  abort "madison #{arguments.join(" ")} failed" unless Process.last_status.success?
  [seconds, Integer(peak) >> 10]
end

# A fifth of each list's people are in the other.
def scale(count = Integer(ENV.fetch("RECORDS", 1_000_000)))
  lists = InventedLists.new(Random.new(1)).people(count * 9 / 5)
  theirs = lists.truth.drop(count * 4 / 5).map(&:last).sort
  lists = lists.only([*0...count], theirs)
  Bench.heading("Records in each list", "Budget", "Time", "Peak memory", "F1")
  Dir.mktmpdir do |dir|
    paths = %i[left right].map { |side| File.join(dir, "#{side}.txt").tap { File.write(_1, lists[side].join("\n")) } }
    ENV.fetch("BUDGETS", "1024 256").split.each do |budget|
      seconds, peak = command("link", *paths, "--memory", budget, "-o", "#{dir}/links.csv")
      links = CSV.foreach("#{dir}/links.csv", headers: true).map { [_1["id"].to_i - 1, _1["match_id"].to_i - 1] }
      Bench.row(count, "#{budget} MiB", Bench.duration(seconds), "#{peak} MiB", lists.f1(links).round(1))
    end
  end
end

(PARTS.empty? ? %w[quality scale] : PARTS).each { send(_1) }
