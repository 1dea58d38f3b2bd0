# frozen_string_literal: true

require_relative "core_helper"

# Makes each driver call of a scenario fail in turn. The scenarios and the checks run in a process of their own.
class InjectedFaultsTest < Minitest::Test
  include CoreHelper

  def test_each_failure_raises_its_exception_and_leaks_nothing
    out, err, status = run_ruby(File.join(__dir__, "injected_faults.rb"), env: { "SGC_INJECT_FAULTS" => "1" })
    assert_predicate status, :success?, out + err
    # The CPU device has a peer, and makes the same calls on every run, so there no call may be missed.
    calls = gpu? ? %w[submit memory_allocate module_load graph_create event_query] : driver_calls
    assert_empty calls - out.split, "driver calls that no scenario made"
    puts out.lines.last
  end

  def driver_calls
    listed = File.read(File.join(ROOT, "ext/sgc_cuda/src/driver/faulty.rs")).scan(/\] (\w+)\(.*\) ->/).flatten
    # Only cuBLAS needs a context bound, only an interrupt loses host work, and only a GPU shares memory.
    listed - %w[context_bind host_work_lose memory_export memory_import]
  end
end
