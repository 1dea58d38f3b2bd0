# frozen_string_literal: true

require "fileutils"
require "rbconfig"

module SGC
  # Builds the extension with cargo, for `gem install` and for Rake. It is no part of the loaded gem.
  #
  # CARGO names cargo, CARGO_TARGET_DIR a build tree to reuse, and SGC_PROFILE a profile other than `release`.
  #
  # @api private
  module Builder
    ROOT = File.expand_path("../..", __dir__)
    MANIFEST = File.join(ROOT, "Cargo.toml")

    # Where bindgen looks for libclang unless LIBCLANG_PATH is set.
    LIBCLANG_FOLDERS = %w[/usr/{,local/}lib*/{,*/,*/*/} /usr/local/llvm*/lib*/].freeze

    class << self
      # @return [String, nil] the path of cargo, which rustup may not have put on the PATH yet
      def cargo
        return executable(ENV.fetch("CARGO")) if ENV.key?("CARGO")

        executable("cargo") || executable(File.join(ENV.fetch("CARGO_HOME") { "#{Dir.home}/.cargo" }, "bin", "cargo"))
      rescue ArgumentError # There is no home directory.
        nil
      end

      def rust_version = File.read(MANIFEST)[/^rust-version = "(.+)"/, 1]

      def libclang? = libclang_places.any? { File.file?(_1) || Dir.glob("libclang{,-[0-9]*}.so*", base: _1).any? }

      # @return [String, nil] one message that names all that a build needs and this machine lacks
      def complaint
        return "sgc-ruby-cuda runs on Linux only, not on #{RUBY_PLATFORM}." unless RUBY_PLATFORM.include?("linux")

        missing = [lacking_rust, lacking_libclang, lacking_headers, lacking_linker].compact
        return if missing.empty?

        "sgc-ruby-cuda cannot be built on this machine yet. It needs:\n#{missing.map { "  - #{_1}\n" }.join}" \
          "Install that and try again, or use a precompiled gem. No GPU or CUDA toolkit is needed."
      end

      # Runs cargo against the given Ruby, and gives whether it succeeded.
      def run(*args, ruby: RbConfig.ruby, target_dir: self.target_dir)
        path = [File.dirname(cargo), ENV.fetch("PATH", nil)].compact.join(":")
        # Bundler's settings are for this Ruby alone, and make's job server is not open to us.
        env = { "RUBY" => ruby, "PATH" => path, "CARGO_TARGET_DIR" => target_dir, "RUBYOPT" => nil, "MAKEFLAGS" => nil }
        system(env, cargo, *args, chdir: ROOT)
      end

      # Builds the library and puts it at `destination`.
      def build(destination, ruby: RbConfig.ruby, target_dir: self.target_dir)
        complaint&.then { |message| abort message }
        profile = ENV.fetch("SGC_PROFILE", "release")
        run("build", "--locked", "--package", "sgc_native", "--profile", profile, ruby:, target_dir:) or
          abort "sgc-ruby-cuda: cargo failed to build the extension; its output above says why."
        place(File.join(target_dir, profile == "dev" ? "debug" : profile, "libsgc_native.so"), destination)
      end

      # Builds into `directory` as RubyGems asks, and leaves no build tree in the gem.
      def install(directory)
        scratch = File.join(__dir__, "target")
        build(File.join(directory, "sgc", "sgc_native.so"), target_dir: target_dir(scratch))
      ensure
        FileUtils.rm_rf(scratch)
      end

      private

      def target_dir(default = "target") = File.expand_path(ENV.fetch("CARGO_TARGET_DIR", default), ROOT)

      # By renaming, since writing over a library crashes the processes that have it loaded.
      def place(library, destination)
        return if File.exist?(destination) && FileUtils.identical?(library, destination)

        FileUtils.mkdir_p(File.dirname(destination))
        FileUtils.cp(library, partial = "#{destination}.#{Process.pid}")
        File.rename(partial, destination)
      end

      def folders(variable) = ENV.fetch(variable, "").split(":")

      def executable(name)
        candidates = name.include?("/") ? [File.expand_path(name)] : folders("PATH").map { File.join(_1, name) }
        candidates.find { |path| File.file?(path) && File.executable?(path) }
      end

      def lacking_rust
        found = cargo && IO.popen([cargo, "--version"], err: File::NULL, chdir: ROOT, &:read)[/\d+\.\d+/]
        return if found && ([found, rust_version].map { _1.split(".").map(&:to_i) }.reduce(:<=>) >= 0)

        "Rust #{rust_version} or newer, with cargo (#{found ? "#{found} is installed" : "none was found"}): " \
          "install it with rustup, or run `rustup update`"
      end

      def lacking_libclang
        return if libclang?

        "libclang: the package libclang-dev on Debian and Ubuntu, clang-devel on Fedora, clang on Arch; " \
          "if you have it, set LIBCLANG_PATH to its folder"
      end

      def libclang_places
        return [ENV.fetch("LIBCLANG_PATH")] if ENV.key?("LIBCLANG_PATH")

        llvm_config = executable(ENV.fetch("LLVM_CONFIG_PATH", "llvm-config"))
        configured = llvm_config && IO.popen([llvm_config, "--libdir"], &:read).chomp
        [*configured, *folders("LD_LIBRARY_PATH"), *folders("LIBRARY_PATH"), *Dir.glob(LIBCLANG_FOLDERS)]
      end

      def lacking_headers
        return if File.exist?(File.join(RbConfig::CONFIG.fetch("rubyhdrdir"), "ruby.h"))

        "Ruby's headers: the package ruby-dev on Debian and Ubuntu, ruby-devel on Fedora"
      end

      def lacking_linker
        return if executable("cc") && executable("make")

        "a C compiler and make: the package build-essential on Debian and Ubuntu, gcc and make elsewhere"
      end
    end
  end
end
