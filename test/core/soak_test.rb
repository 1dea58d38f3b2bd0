# frozen_string_literal: true

require "test_helper"

class SoakTest < Minitest::Test
  def test_a_short_soak_keeps_memory_flat
    Dir.mktmpdir do |cache|
      env = { "SGC_CACHE_DIR" => cache, "MALLOC_MMAP_THRESHOLD_" => "65536" }
      out, err, status = run_ruby(File.join(__dir__, "soak.rb"), "200", "shared", env:)
      assert_predicate status, :success?, out + err
    end
  end
end
