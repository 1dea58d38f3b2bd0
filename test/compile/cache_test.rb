# frozen_string_literal: true

require_relative "compile_helper"

class CacheTest < Minitest::Test
  include CompileHelper

  def test_a_hit_keeps_the_types_and_does_not_load_nvrtc
    source = 'extern "C" __global__ void k(float* samples) {}'
    CUModule.compile(source, name: "k.cu")
    out = in_process(<<~RUBY)
      require "sgc/cu"
      kernel = SGC::CU::CUModule.compile(#{source.inspect}, name: "k.cu").function("k")
      puts((kernel.call(1.5, threads: 1) rescue $!.message))
      p [SGC.const_get(:Native).compile_count, File.binread("/proc/self/maps").include?("libnvrtc")]
    RUBY

    assert_match(/float\* samples.*\[0, false\]/m, out)
  end

  def test_source_defines_options_and_instances_are_in_the_key
    source = storing("A", "#ifndef A\n#define A 0\n#endif\ntemplate <int> __global__ void t() {}")
    variants = [{}, { defines: { "A" => 1 } }, { defines: { "A" => 2 } }, { options: ["-DA=3"] },
                { instantiate: ["t<1>"] }]
    run_all = -> { assert_equal([0, 1, 2, 3, 0], variants.map { |each| result(CUModule.compile(source, **each)) }) }

    assert_equal [5, 0, 1], [compiles(&run_all), compiles(&run_all), compiles { CUModule.compile("#{source} ") }]
  end

  def test_a_changed_header_is_seen_even_with_its_old_size_and_time
    write("outer.h", "/* first */ #include \"sub/inner.h\"\n")
    values = [1, 2, 1].map do |value|
      File.utime(0, 0, write("sub/inner.h", "#include \"../outer.h\"\n#define A #{value}\n".prepend("#pragma once\n")))
      evaluate("A", "#include <outer.h>", options: ["-I#{@dir}"])
    end

    assert_equal [[1, 2, 1], 2], [values, entries.size]
  end

  def test_a_header_that_appears_earlier_in_the_search_is_seen
    include_paths = %w[first second].map { |name| File.join(@dir, name) }
    values = { "second" => 2, "first" => 1 }.map do |name, value|
      write("#{name}/a.h", "#define A #{value}\n")
      evaluate("A", "#include <a.h>", include_paths:)
    end

    assert_equal [2, 1], values
  end

  def test_every_way_to_include_a_header_sees_its_changes
    ways = { "#define NAME <a.h>\n#include NAME" => [], "# /**/ include <a.h>" => [], "#inc\\\nlude <a.h>" => [],
             "" => ["--pre-include=a.h"] }
    ways.each do |preamble, options|
      [1, 2].each do |value|
        write("a.h", "#define A #{value}\n")

        assert_equal value, evaluate("A", preamble, include_paths: [@dir], options:), preamble
      end
    end
  end

  def test_a_damaged_entry_is_compiled_again_and_replaced
    evaluate(1)
    other = File.binread(entries.first)
    File.delete(*entries)
    evaluate(2)
    good = File.binread(path = entries.first)
    flipped = good.dup.tap { |bytes| bytes.setbyte(bytes.size / 2, bytes.getbyte(bytes.size / 2) ^ 1) }

    ["", good[0, good.size / 2], flipped, other].each do |damaged|
      File.binwrite(path, damaged)

      assert_equal(1, compiles { 2.times { assert_equal 2, evaluate(2) } })
    end
  end

  def test_it_is_private_and_distrusts_what_others_could_write
    evaluate(1)

    assert_equal([0o700, 0o600], [cache_dir, *entries].map { |path| File.stat(path).mode & 0o777 })
    File.chmod(0o666, *entries)

    assert_equal(1, compiles { evaluate(1) })
  end

  def test_it_evicts_the_least_recently_used_and_only_its_own_files
    evaluate(1)
    stranger = write("cache/notes.txt", "x" * 100_000)
    ENV["SGC_CACHE_BYTES"] = (File.size(entries.first) * 5 / 2).to_s
    [2, 1, 3].each { |n| evaluate(n) }

    assert_equal [2, 0, 1], [entries.size, compiles { evaluate(1) }, compiles { evaluate(2) }]
    assert_path_exists stranger
  ensure
    ENV.delete("SGC_CACHE_BYTES")
  end

  def test_a_cache_that_cannot_be_written_or_is_off_does_no_harm
    program = 'require "sgc/cu"; print SGC::CU::CUModule.compile("__global__ void k() {}").function_names.first'
    unwritable = { "SGC_CACHE_DIR" => nil, "XDG_CACHE_HOME" => write("a file", "") }

    [unwritable, { "SGC_CACHE_BYTES" => "0" }].each do |env|
      assert_equal ["k", ""], run_ruby("-e", program, env:).first(2)
    end
    assert_empty entries
  end

  def test_concurrent_writers_leave_whole_entries
    program = "require 'sgc/cu'; 3.times { |n| SGC::CU::CUModule.compile(#{storing("%d").inspect} % n) }"
    Array.new(3) { Thread.new { in_process(program) } }.each(&:join)

    assert_equal 3, Dir.children(cache_dir).size
    assert_equal(0, compiles { 3.times { |n| assert_equal n, evaluate(n) } })
  end

  private

  def entries = Dir.glob("*.sgc-kernel", base: cache_dir).map { |name| File.join(cache_dir, name) }
end
