# frozen_string_literal: true

desc "Fuzz each parser under a memory cap; needs cargo-fuzz (SECONDS=600 each, TARGET=name picks one)"
task :fuzz do
  cp "Cargo.lock", "fuzz/Cargo.lock"
  Dir["fuzz/fuzz_targets/#{ENV.fetch("TARGET", "*")}.rs"].map { File.basename(_1, ".rs") }.each do |target|
    mkdir_p "fuzz/corpus/#{target}"
    # The parsers are safe Rust, so no sanitizer is needed, and a stable toolchain will do.
    sh "cargo", "fuzz", "run", "--sanitizer", "none", "--codegen-units", "16", target,
       "fuzz/corpus/#{target}", "fuzz/seeds/#{target}", "--", "-max_total_time=#{ENV.fetch("SECONDS", 600)}",
       "-rss_limit_mb=2048", "-timeout=20", "-print_final_stats=1"
  end
end
