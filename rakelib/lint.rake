# frozen_string_literal: true

desc "Check the style of all code, and the RBS signatures"
task lint: %w[lint:rustfmt lint:rubocop rbs:validate lint:clippy]

namespace :lint do
  task(:rustfmt) { SGC::Builder.run("fmt", "--all", "--check") or abort "Run `cargo fmt --all`." }

  task :clippy do
    SGC::Builder.run(*%w[clippy --locked --workspace --all-targets --profile plain -- --deny warnings]) or
      abort "Clippy found problems."
  end

  task(:rubocop) { sh "rubocop" }
end
