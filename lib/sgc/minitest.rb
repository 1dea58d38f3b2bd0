# frozen_string_literal: true

require "minitest"
require "rubycu"

module SGC
  # Assertions about the kernels that a block launches. `require "sgc/minitest"` gives them to every Minitest test.
  #
  # Each runs its block, waits for the device, and gives the block's value. Only the CPU device can check or count, so
  # on a GPU they fail only if a kernel faults.
  module Assertions
    # Fails on any fault, and on all that `SGC_CPU_CHECKS=strict` would raise for the work that this thread queues.
    #
    # @param message [String, nil]
    # @return [Object]
    def assert_clean_run(message = nil)
      raise ArgumentError, "assert_clean_run needs a block" unless block_given?

      CU::CUContext.synchronize
      begin
        Native.begin_strict
        yield.tap { wait_for_clean_run(_1) }
      rescue CU::CULaunchFailedError => e
        flunk [message, e.message].compact.join("\n")
      ensure
        Native.end_strict
      end
    end

    # Fails if accesses to global memory move more sectors than their values fill.
    #
    # @param at_most [Integer] how many such accesses may pass
    # @return [Object]
    def assert_coalesced(message = nil, at_most: 0, &block)
      assert_few_kernel_events(:uncoalesced, message, at_most, &block)
    end

    # Fails if accesses to shared memory take extra passes.
    #
    # @param at_most [Integer] how many such passes may be taken
    # @return [Object]
    def assert_no_bank_conflicts(message = nil, at_most: 0, &block)
      assert_few_kernel_events(:bank_conflicts, message, at_most, &block)
    end

    # Fails if the lanes of a warp part at a branch.
    #
    # @param at_most [Integer] how many times they may
    # @return [Object]
    def assert_no_divergence(message = nil, at_most: 0, &block)
      assert_few_kernel_events(:divergent_branches, message, at_most, &block)
    end

    private

    def wait_for_clean_run(value)
      Results.evaluate(value)
      CU::CUContext.synchronize
      pass
    end

    def assert_few_kernel_events(count, message, at_most)
      raise ArgumentError, "this assertion needs a block" unless block_given?

      value = nil
      lines = SGC.profile { value = yield }.lines.reject { _1.public_send(count).zero? }
      summary = "Expected #{count} to be at most #{at_most}, but it is #{lines.sum(&count)}:"
      details = lines.map { "  #{_1.public_send(count)} at #{_1.place}" }
      assert lines.sum(&count) <= at_most, [*message, summary, *details].join("\n")
      value
    end
  end
end

Minitest::Test.include(SGC::Assertions)
