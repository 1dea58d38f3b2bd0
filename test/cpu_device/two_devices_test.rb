# frozen_string_literal: true

require_relative "helper"

class TwoCpuDevicesTest < Minitest::Test
  include CpuDeviceHelper

  def test_each_is_the_others_peer
    assert_equal ["2", "101", "[false, true, true, false]", "2"], on_two(<<~RUBY)
      devices = [first.device, second.device]
      p CUDevice.count, status { CUDevice.get(2) }, devices.product(devices).map { CUDevice.can_access_peer?(*_1) }
      p devices.map { _1.attribute(:PCI_BUS_ID) }.uniq.size
    RUBY
  end

  def test_each_has_its_own_memory
    assert_equal ["[100, 1000]", "2", "0"], on_two(<<~RUBY, memory: 1000)
      first.use { CUDevice.malloc(900) }
      p [first, second].map { |context| context.use { CUMemory.mem_info[:free] } }
      [first, second].each { |context| p status { context.use { CUDevice.malloc(900) } } }
    RUBY
  end

  def test_peer_access_is_switched_one_way_at_a_time
    assert_equal %w[705 0 704 705 0 705], on_two(<<~RUBY)
      on, off = %i[enable_peer_access disable_peer_access]
      [[first, off, second], [first, on, second], [first, on, second], [second, off, first], [first, off, second],
       [first, off, second]].each { |own, switch, peer| p status { own.use { CUContext.public_send(switch, peer) } } }
    RUBY
  end

  def test_a_kernel_takes_a_peers_memory_once_access_is_enabled
    assert_equal %w[201 0 45], on_two(<<~RUBY)
      theirs = second.use { cell(4) }
      2.times do |turn|
        CUContext.enable_peer_access(second) if turn == 1
        p status { kernel("append").call(theirs, 5, 0, grid: 1, block: 1) }
      end
      first.synchronize
      p read(theirs)
    RUBY
  end

  def test_an_event_orders_a_copy_after_the_other_devices_kernel
    assert_equal ["12"], on_two(<<~RUBY)
      theirs, done = second.use do
        [cell(1).tap { kernel("append").call(_1, 2, #{LONG}, grid: 1, block: 1) }, CUEvent.create.record]
      end
      ours, stream = cell, CUStream.create
      CUMemory.memcpy_dtod_async(ours, theirs, 4, stream.wait_event(done))
      stream.synchronize
      p read(ours)
    RUBY
  end

  def test_a_fault_raises_in_its_own_context_whichever_wait_ran_it
    assert_equal %w[0 700 0], on_two(<<~RUBY)
      second.use { kernel("append").call(cell.offset(4), 1, #{LONG}, grid: 1, block: 1) }
      kernel("append").call(cell, 1, #{3 * LONG}, grid: 1, block: 1)
      [first, second, second].each { |context| p status { context.synchronize } }
    RUBY
  end

  def test_resetting_one_spares_the_other
    assert_equal %w[201 2], on_two(<<~RUBY)
      ours, theirs = cell(2), second.use { cell(3) }
      second.device.reset
      p status { read(theirs) }, read(ours)
    RUBY
  end

  private

  def on_two(program, **variables)
    on_cpu("first, second = [0, 1].map { CUDevice.get(_1).primary_context }\n#{program}", devices: 2, **variables)
  end
end
