# frozen_string_literal: true

require "fileutils"
require "test_helper"
require_relative "../../rakelib/rubies"

# What each way of installing must give. Everything happens outside the checkout, under an awkward name.
module InstalledGem
  SPEC = Gem::Specification.load(File.join(TestHelper::ROOT, "sgc-ruby-cuda.gemspec"))

  KERNEL = <<~RUBY
    require "sgc-ruby-cuda"
    include SGC::CU
    twice = CUModule.compile("__global__ void twice(int* x) { x[threadIdx.x] *= 2; }").function("twice")
    numbers = DeviceArray.from([1, 2, 3], dtype: :int32)
    twice.call(numbers, grid: 1, block: 3)
    puts numbers.to_a.inspect, (numbers + 1).sum, $LOADED_FEATURES.grep(/sgc_native/)
  RUBY

  def setup
    @place = File.join(File.realpath(Dir.mktmpdir), "répertoire des gèmes")
    @gems, @work, @empty = %w[gems work empty].map { File.join(@place, _1) }.each { FileUtils.mkdir_p(_1) }
    @env = { "GEM_HOME" => @gems, "GEM_PATH" => @gems, "XDG_CACHE_HOME" => @work, "LC_ALL" => "C.UTF-8" }
  end

  def teardown
    FileUtils.chmod_R("u+w", @place)
    FileUtils.rm_rf(File.dirname(@place))
  end

  private

  def package(platform = nil)
    File.join(TestHelper::ROOT, "pkg", "#{[SPEC.full_name, platform].compact.map(&:to_s).join("-")}.gem")
  end

  def gem_install(file, ruby = RbConfig.ruby)
    [ruby, "-rrubygems/gem_runner", "-e", "Gem::GemRunner.new.run(ARGV)", "install", "--local", "--no-document", file]
  end

  # A machine with Ruby and a shell, but no cargo or libclang.
  def without_build_tools = { "PATH" => @empty, "CARGO" => nil, "CARGO_HOME" => @empty, "LIBCLANG_PATH" => @empty }

  def attempt(*command, env: {})
    output, status = Open3.capture2e(@env.merge(env), *command, chdir: @work)
    [output.force_encoding(Encoding::UTF_8).scrub, status]
  end

  def succeed(*command, env: {})
    output, status = attempt(*command, env:)
    assert_predicate status, :success?, "#{command.join(" ")} failed:\n#{output}"
    output
  end

  def installed_files = Dir.glob("**/*", File::FNM_DOTMATCH, base: @gems).map { File.join(@gems, _1) }

  def assert_no_build_tree
    assert_empty installed_files.grep(%r{/target\z|\.(rlib|rmeta|o)\z})
  end

  # Root can write to a read-only directory, so the files are compared as well.
  def read_only
    FileUtils.chmod_R("a-w", @gems)
    stamps = -> { installed_files.to_h { |path| [path, File.lstat(path).mtime] } }
    before = stamps.call
    yield
    assert_equal before, stamps.call
  ensure
    FileUtils.chmod_R("u+w", @gems)
  end

  # The commands are prefixes that run Ruby, and the gem's executables.
  def assert_works(ruby:, madison:, doctor:, env: {})
    File.write(File.join(@work, "kernel.rb"), KERNEL)
    File.write(File.join(@work, "titles.txt"), "red apple pie\nblue whale\nred apple tart\n")
    read_only do
      %w[C.UTF-8 C].each do |locale|
        env = env.merge("LC_ALL" => locale)
        doubled, sum, library, *noise = succeed(*ruby, "-w", "kernel.rb", env:).lines(chomp: true)
        assert_equal ["[2, 4, 6]", "15", []], [doubled, sum, noise]
        assert_operator library, :start_with?, @gems
        assert_match(/red apple pie.*red apple tart/, succeed(*madison, "top", "titles.txt", env:))
      end
      assert_match(/NVRTC/, succeed(*doctor, "doctor", env:))
    end
  end

  def assert_gem_works(ruby = RbConfig.ruby, env: {})
    madison, doctor = %w[madison sgc-cuda].map { |name| [ruby, File.join(@gems, "bin", name)] }
    assert_works(ruby: [ruby], madison:, doctor:, env:)
  end
end
