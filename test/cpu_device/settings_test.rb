# frozen_string_literal: true

require_relative "helper"

class CpuSettingsTest < Minitest::Test
  include CpuDeviceHelper

  def test_the_defaults
    assert_equal ["1", "[8, 0]", (8 << 30).to_s], on_cpu(<<~RUBY, devices: "", memory: "")
      p CUDevice.count, CUDevice.get(0).compute_capability.values, CUDevice.get(0).total_mem
    RUBY
  end

  def test_the_size_of_memory_takes_units
    { "1000" => 1000, "3K" => 3 << 10, "512 MiB" => 512 << 20, "16g" => 16 << 30 }.each do |memory, bytes|
      assert_equal [bytes.to_s], on_cpu("p CUDevice.get(0).total_mem", memory:)
    end
  end

  def test_a_bad_setting_is_named
    { devices: %w[0 two], memory: ["-1", "#{2**40}G"], race_check: %w[maybe] }.each do |name, values|
      values.each do |value|
        message, = on_cpu("begin; CUDevice.count; rescue ArgumentError => e; puts e.message; end", name => value)

        assert_match(/SGC_CPU_#{name.upcase} must be .*, not "#{value}"/, message)
      end
    end
  end

  def test_memory_is_counted_to_the_byte_and_comes_back_with_its_context
    assert_equal %w[999 2 0 0 1000000], on_cpu(<<~RUBY, memory: 1_000_000)
      CUContext.create(CUDevice.get(0)) do
        CUDevice.malloc(999_001)
        p CUMemory.mem_info[:free], status { CUDevice.malloc(1000) }, status { CUDevice.malloc(999) }
        p CUMemory.mem_info[:free]
      end
      p CUMemory.mem_info[:free]
    RUBY
  end

  def test_memory_past_4_gib_costs_nothing_until_touched
    result, resident_kb = on_cpu(<<~'RUBY', memory: "").map(&:to_i)
      last = CUDevice.malloc(5 << 30).offset((5 << 30) - 4)
      CUMemory.memset(last, 4, element_size: 4)
      kernel("append").call(last, 2, 0, grid: 1, block: 1)
      puts read(last), File.read("/proc/self/status")[/VmHWM:\s*(\d+)/, 1]
    RUBY

    assert_equal 42, result
    assert_operator resident_kb, :<, 1 << 20
  end

  def test_addresses_are_not_reused
    assert_equal ["1000"], on_cpu("p Array.new(1000) { m = CUDevice.malloc(64); m.address.tap { m.free } }.uniq.size")
  end

  def test_static_shared_memory_above_48_kb_is_refused
    cpu_only("a GPU's driver may run such a kernel")
    loaded = CUModule.new.load_data(<<~PTX)
      .version 7.0
      .target sm_70
      .address_size 64
      .entry big() { .shared .align 4 .b8 s[50000]; st.shared.u32 [s], 1; }
    PTX

    assert_raises_with(CUInvalidValueError, /50000 bytes/, /extern __shared__/) { loaded.function("big") }
  end

  def test_machine_code_without_ptx_is_refused
    assert_equal %w[209 209 0], on_cpu(<<~RUBY)
      %w[vadd.cubin vadd-sm90.fatbin vadd.fatbin].each { |name| p status { CUModule.new.load(#{fixture("images").dump} + "/" + name) } }
    RUBY
  end
end
