# frozen_string_literal: true

require "test_helper"
require "fileutils"
require "sgc/cu"

# Gives each test a folder and an empty cache of its own.
module CompileHelper
  include SGC::CU

  def setup
    @dir = File.realpath(Dir.mktmpdir)
    @outer_cache = ENV.fetch("SGC_CACHE_DIR", nil)
    ENV["SGC_CACHE_DIR"] = cache_dir
  end

  def teardown
    ENV["SGC_CACHE_DIR"] = @outer_cache
    FileUtils.rm_rf(@dir)
  end

  private

  def cache_dir = File.join(@dir, "cache")
  def native = SGC.const_get(:Native)

  def write(name, text)
    File.join(@dir, name).tap do |path|
      FileUtils.mkdir_p(File.dirname(path))
      File.binwrite(path, text)
    end
  end

  # The source of a kernel `k` that stores the expression's value.
  def storing(expression, preamble = "") = "#{preamble}\n__global__ void k(double* out) { *out = #{expression}; }\n"

  # What a kernel stores through its last parameter.
  def result(mod, name = "k", *args)
    out = Float64Buffer.new(1, page_locked: true)
    mod.function(name).call(*args, out, grid: 1, block: 1)
    mod.context.synchronize
    out.to_a.first
  end

  def evaluate(value, preamble = "", **options) = result(CUModule.compile(storing(value, preamble), **options))

  # How many sources NVRTC was given during the block.
  def compiles
    before = native.compile_count
    yield
    native.compile_count - before
  end
end
