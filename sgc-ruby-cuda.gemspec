# frozen_string_literal: true

Gem::Specification.new do |spec|
  spec.name = "sgc-ruby-cuda"
  spec.version = File.read(File.join(__dir__, "Cargo.toml"))[/^version = "(.+)"/, 1]
  spec.authors = ["The sgc-ruby-cuda contributors"]
  spec.license = "MIT"
  spec.summary = "CUDA for Ruby: write a kernel in CUDA C, pass it Ruby values, read the result"
  spec.description = <<~TEXT
    Compiles and launches CUDA kernels from Ruby with checked arguments, on a GPU or on a CPU device that finds their
    bugs. Includes device arrays, and Madison, an all-pairs similarity library. Installs without a GPU or CUDA.
  TEXT
  spec.metadata["rubygems_mfa_required"] = "true"

  spec.required_ruby_version = ">= 3.1"
  spec.requirements = ["Linux", "Rust and libclang, to build from source", "NVRTC 12 or 13, to compile CUDA C"]

  patterns = %w[
    Cargo.{toml,lock} CHANGELOG.md LICENSE README.md docs/* exe/* kernels/**/* lib/**/*.rb sig/**/*.rbs
    ext/*/*.{toml,rb,rs} ext/*/src/**/*
  ]
  spec.files = Dir.glob(patterns, base: __dir__).select { |path| File.file?(File.join(__dir__, path)) }
  spec.bindir = "exe"
  spec.executables = %w[madison sgc-cuda]
  spec.extensions = ["ext/sgc_native/extconf.rb"]
end
