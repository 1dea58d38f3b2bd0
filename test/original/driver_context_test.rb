# frozen_string_literal: true

require "original/helper"

class OriginalDriverContextTest < DriverTest
  def test_create_pushes_and_destroy_pops
    other = CUContext.create(device)

    assert_current other
    refute_equal context.to_api, other.to_api
    assert_nil other.destroy
    assert_current context
  end

  def test_the_2010_form_fills_an_empty_handle
    empty = CUContext.new

    assert_predicate empty.to_api, :null?
    assert_same empty, empty.create(CUContextFlags::SCHED_YIELD | CUContextFlags::MAP_HOST, device)
    assert_current empty
    empty.destroy
    assert_same empty, empty.create(device)
    empty.destroy
  end

  def test_create_takes_every_flag
    [*CUContextFlags.symbols, %i[SCHED_SPIN MAP_HOST], []].each do |flags|
      other = CUContext.create(flags, device)

      assert_current other
      other.destroy
    end
  end

  def test_create_refuses_bad_flags
    assert_raises(ArgumentError) { CUContext.create(:NOPE, device) }
    assert_raises(CUInvalidValueError) { CUContext.create(%i[SCHED_SPIN BLOCKING_SYNC], device) }
    assert_raises(CUInvalidValueError) { CUContext.new.create(1 << 20, device) }
    assert_current context
  end

  def test_push_and_pop
    with_new_context do |other|
      assert_equal other.to_api, CUContext.pop_current.to_api
      assert_current context
      assert_same other, other.push_current
      assert_current other
    end
  end

  def test_setting_the_current_context_replaces_the_top_of_the_stack
    with_new_context do |other|
      CUContext.current = context

      assert_current context
      CUContext.current = other
    end
    assert_current context
  end

  def test_a_saved_lack_of_context_can_be_restored
    in_thread do
      none = CUContext.current
      CUContext.current = context
      CUContext.current = none

      assert_predicate CUContext.current.to_api, :null?
    end
  end

  def test_a_new_thread_has_no_context_until_it_needs_one
    in_thread do
      assert_predicate CUContext.current.to_api, :null?
      assert_raises(CUInvalidContextError) { CUContext.pop_current }
      CUContext.synchronize

      assert_current device.primary_context
    end
  end

  def test_attach_and_detach_count_uses
    other = CUContext.create(device)

    assert_same other, other.attach
    assert_same other, other.attach(0)
    assert_raises(CUInvalidValueError) { other.attach(1) }
    2.times { assert_nil other.detach }
    assert_nil CUContext.synchronize
    assert_current other
    assert_nil other.detach
    assert_current context
    assert_raises(CUInvalidContextError) { other.push_current }
  end

  def test_device_and_api_version
    assert_equal [0, 0], [CUContext.device.to_api, CUContext.get_device.to_api]
    versions = [context.api_version, context.get_api_version, CUContext.api_version, CUContext.get_api_version]

    assert_equal [versions.first] * 4, versions
    assert_operator versions.first, :>=, 3010
  end

  def test_limits_read_back
    with_new_context do
      { STACK_SIZE: 2048, PRINTF_FIFO_SIZE: 2**22, MALLOC_HEAP_SIZE: 2**24 }.each do |limit, bytes|
        CUContext.limit = limit, bytes

        assert_equal bytes, CUContext.limit(limit)
        assert_nil CUContext.set_limit(CULimit[limit], bytes * 2)
        assert_equal bytes * 2, CUContext.get_limit(CULimit[limit])
      end
    end
  end

  def test_bad_limits
    [:STACK_SIZE, [:STACK_SIZE], [], [:NOPE, 1]].each { |pair| assert_raises(ArgumentError) { CUContext.limit = pair } }
    assert_raises(CUUnsupportedLimitError, CUInvalidValueError) { CUContext.get_limit(999) }
  end

  def test_cache_config_is_a_symbol_but_an_integer_in_the_2010_spelling
    CUFunctionCache.symbols.reverse_each do |config|
      assert_nil CUContext.set_cache_config(CUFunctionCache[config])
      assert_equal config, CUContext.cache_config
      CUContext.cache_config = config

      assert_equal CUFunctionCache[config], CUContext.get_cache_config
    end
    assert_raises(CUInvalidValueError) { CUContext.set_cache_config(99) }
  end

  def test_a_context_on_the_same_device_is_no_peer
    with_new_context do |other|
      [context, other].each do |peer|
        assert_raises(CUInvalidDeviceError) { CUContext.enable_peer_access(peer) }
        assert_raises(CUPeerAccessNotEnabledError) { CUContext.disable_peer_access(peer) }
      end
    end
  end

  def test_peer_access_between_two_devices
    cpu_only("needs two devices")
    out = in_process(<<~RUBY, env: { "SGC_CPU_DEVICES" => "2" })
      require "rubycu"
      include SGC::CU
      first, = [0, 1].map { |index| CUContext.create(CUDevice.get(index)) }
      p CUDevice.can_access_peer?(CUDevice.get(0))
      %i[enable_peer_access disable_peer_access].each do |change|
        2.times { p((CUContext.send(change, first) rescue $!.class)) }
      end
    RUBY

    assert_equal %w[true CUContext CUPeerAccessAlreadyEnabledError CUContext CUPeerAccessNotEnabledError],
                 out.split.map { _1[/\w+\z/] }
  end

  def test_what_a_destroyed_context_held_raises
    other = CUContext.create(device)
    pointer = upload([1])
    handles = [kernels.function("hit"), CUStream.create, CUEvent.create]
    other.destroy

    [-> { download(pointer, 1) }, -> { handles[0].launch }, -> { handles[1].query }, -> { handles[2].record },
     -> { kernels.function("add") }, -> { other.push_current }, -> { other.api_version }].each do |use|
      assert_raises(CUInvalidContextError, CUInvalidHandleError, &use)
    end
  end

  def test_a_context_outlives_its_wrapper
    CUContext.create(device)
    pointer = upload([4, 2])
    GC.start

    assert_equal [4, 2], download(pointer, 2)
    CUContext.current.destroy

    assert_current context
  end

  private

  def assert_current(expected) = assert_equal(expected.to_api, CUContext.current.to_api)
  def in_thread(&) = context.then { Thread.new(&).join }
end
