# frozen_string_literal: true

require_relative "core_helper"

# Blocks of streams, contexts and captures in fibers that are suspended inside them.
class FibersTest < Minitest::Test
  include CoreHelper

  def test_the_current_stream_and_context_equal_the_blocks_own
    stream = CUStream.create
    stream.use { assert_equal stream, CUStream.current }

    refute_equal stream, CUStream.current
    assert_equal CUStream.current, CUStream.current
    CUGraph.capture { assert_equal _1, CUStream.current }
    CUContext.create(CUDevice.get(0)) { assert_equal _1, CUContext.current }
    refute_equal CUStream.new, CUStream.new
  end

  def test_a_transfer_waits_once_interleaved_stream_blocks_have_ended
    both = Array.new(2) { Enumerator.new { |values| CUStream.create { values << 1 } } }
    both.each(&:next).each { |enumerator| loop { enumerator.next } }
    x = ints([1, 2])
    kernel("gate").call(Int32Buffer.new(1, page_locked: true), gpu? ? 20_000 : 300_000, threads: 1)
    kernel("add").call(x, 6, 1, threads: 1)

    assert_equal [7, 2], CUMemory.transfer(from: x, to: Int32Buffer.new(2, page_locked: true)).to_a
  end

  # Each fiber opens blocks at random, and checks after every switch that it sees its own innermost ones.
  def test_each_fiber_sees_its_own_blocks_in_any_interleaving
    home = CUDevice.get(0).primary_context
    other = CUContext.create(CUDevice.get(0)).tap { CUContext.pop_current }
    home.use do
      default = CUStream.current
      fibers = Array.new(4) { Fiber.new { nest(3, [home, other], home, nil) } }
      while (fiber = fibers.select(&:alive?).sample(random: rng))
        fiber.resume

        assert_equal [home, default], [CUContext.current, CUStream.current]
      end
    end
  ensure
    other&.destroy
  end

  def test_a_suspended_capture_records_only_its_own_fibers_work
    x = ints([0])
    add = kernel("add")
    recorders = [10, 100].map do |amount|
      Fiber.new { CUGraph.capture { 2.times { add.call(x, amount, 1, threads: 1) || Fiber.yield } } }
    end
    2.times { recorders.each { _1.resume || add.call(x, 1, 1, threads: 1) } }

    assert_equal [4], x.to_a
    recorders.map(&:resume).each(&:launch)

    assert_equal [224], x.to_a
  end

  def test_a_fiber_with_no_block_of_its_own_sees_the_threads
    [-> { _1.call }, -> { Thread.new(&_1).value }].each do |run|
      run.call(lambda do
        CUContext.create(CUDevice.get(0)) do |context|
          CUStream.create do |stream|
            assert_equal [context, stream], Enumerator.new { _1 << [CUContext.current, CUStream.current] }.next
          end
        end
      end)
    end
  end

  def test_a_context_made_for_a_block_is_not_seen_outside_it
    before = CUDevice.get(0).primary_context.push_current
    makers = Array.new(2) { Fiber.new { CUContext.create(CUDevice.get(0)) { Fiber.yield || ints([1]).to_a } } }
    makers.each(&:resume)

    assert_equal before, CUContext.current
    assert_equal [[1], [1]], makers.map(&:resume)
    assert_equal before, CUContext.pop_current
  end

  def test_a_fiber_that_never_leaves_its_block_leaves_nothing_behind
    default = CUStream.current
    3.times { Enumerator.new { |values| CUStream.create.use { CUGraph.capture { values << 1 } } }.next }

    assert_equal default, CUStream.current
    collect_everything

    assert_equal [3], ints([3]).to_a
  end

  private

  def nest(depth, contexts, context, stream)
    rng.rand(1..3).times do
      NVTX.range("a pause") { Fiber.yield }

      assert_equal context, CUContext.current
      assert_equal stream&.context == context ? stream.to_api.address : 0, CUStream.current.to_api.address
      next if depth.zero?
      next CUStream.create { nest(depth - 1, contexts, context, _1) } if rng.rand(2).zero?

      contexts.sample(random: rng).use { nest(depth - 1, contexts, _1, stream) }
    end
  end
end
