# frozen_string_literal: true

require_relative "core_helper"

# Makes each driver call of a scenario fail in turn. The scenarios and the checks run in a process of their own.
class InjectedFaultsTest < Minitest::Test
  include CoreHelper

  def test_each_failure_raises_its_exception_and_leaks_nothing
    out, err, status = run_ruby(File.join(__dir__, "injected_faults.rb"), env: { "SGC_INJECT_FAULTS" => "1" })
    assert_predicate status, :success?, out + err
    trait = File.join(ROOT, "ext/sgc_cuda/src/driver/faulty.rs")
    # A copy of the checkout without its Rust source has no list to compare with.
    calls = File.exist?(trait) ? File.read(trait).scan(/\] (\w+)\(.*\) ->/).flatten : %w[submit memory_allocate]
    assert_empty calls - out.split - ["context_bind"], "driver calls that no scenario made"
    puts out.lines.last if ENV["SGC_COUNTS"]
  end
end
