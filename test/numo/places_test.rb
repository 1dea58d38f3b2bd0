# frozen_string_literal: true

require_relative "numo_helper"
require_relative "../driver/stand_in_helper"

# Where work runs, and arrays beside kernels and DeviceArrays.
class NumoPlacesTest < NumoTest
  include StandInHelper

  LOW_LIMIT = { "SGC_ARRAY_BACKEND" => "cuda", "SGC_NUMO_SMALL" => "1000" }.freeze
  SMALL_WORK = <<~RUBY
    a = Numo::DFloat.new(300, 300).rand
    a[a > 0.5] = 0
    a[0, 0] = Numo::Linalg.solve(a.dot(a.transpose) + a.new_zeros.eye, a.sort(axis: 0).sum(axis: 1)).sum
    Marshal.load(Marshal.dump(a)).inspect
  RUBY

  def test_a_program_with_small_arrays_does_not_even_load_the_driver
    env = gpu? ? {} : stand_in_env("other_machine.c", {})
    assert_equal "false\n", replaced("#{SMALL_WORK}; p File.read('/proc/self/maps').include?('libcuda')", env)
  end

  def test_it_can_fork_before_large_work_and_after
    assert_equal "1000000.0\n" * 3, replaced(<<~RUBY)
      #{SMALL_WORK}
      large = -> { $stdout.syswrite("\#{(Numo::DFloat.ones(1000, 1000) * 1).sum}\n") }
      Process.wait(fork(&large))
      large.call
      Process.wait(fork(&large))
    RUBY
  end

  def test_only_large_work_goes_to_the_device
    assert_equal "[0, 1, 0]\n", replaced(<<~RUBY, LOW_LIMIT.merge("SGC_ARRAY_KERNELS" => "compiled"))
      kernels = ->(&work) { SGC.profile(&work).launches.count { _1.source.include?("#") } }
      small = Numo::DFloat[1, 2]
      large = Numo::DFloat.cast([[1, 2]] * 500)
      totals = nil
      p [kernels.call { (small * 2).to_a }, kernels.call { (totals = (large * small).sum(axis: 0)).to_a },
         kernels.call { (totals / small).to_a }]
    RUBY
  end

  def test_a_loop_over_elements_brings_a_large_array_to_the_host
    assert_equal "[true, 3000.0]\n", replaced(<<~RUBY, LOW_LIMIT)
      a = Numo::DFloat.new(70_000).seq * 0
      a.sum
      launches = SGC.profile { 3000.times { a[_1] += 1 } }.launches
      p [launches.size < 12, a.sum]
    RUBY
  end

  def test_a_kernel_reads_and_writes_it
    a = Int32[[1, 2], [3, 4]]
    view = a[[3, 0]]
    before = a + 0
    doubler.call(a[1, true], 2, threads: 2)
    a[0] += 10
    doubler.call(a, 4, threads: 4)
    assert_equal [[[22, 4], [12, 16]], [16, 22], [[1, 2], [3, 4]]], [a, view, before].map(&:to_a)
    [view, a.transpose].each do |strided|
      assert_raises_with(ArgumentError,
                         /view\.dup/) { doubler.call(strided, 2, threads: 2) }
    end
    assert_raises_with(TypeError, /int32.*float64/) { doubler.call(DFloat[1], 1, threads: 1) }
  end

  def test_a_graph_goes_on_using_it
    a = Int32[1, 2]
    kernel = doubler
    graph = CUGraph.capture do
      kernel.call(a, 2, threads: 2)
      a.store(a + 1)
    end
    graph.launch
    assert_equal [3, 5], a.to_a
    a[0] = 10
    graph.launch
    assert_equal [[21, 11], 32], [a.to_a, a.sum]
  end

  def test_crossing_over_copies
    a = SFloat[1, 2]
    b = a.to_device_array
    c = NArray.cast(b)
    b[0] = 5
    assert_equal [[1, 2], [5, 2], [1, 2]], [a, b, c].map(&:to_a)
    assert_equal [DeviceArray, SFloat, SFloat, true, true],
                 [(b + a).class, (a + b).class, b.to_numo.class, a == c.to_device_array, b == b.to_numo]
    assert_equal [Bit, [0, 3]], DeviceArray.zeros(0, 3, dtype: :bool).to_numo.then { [_1.class, _1.shape] }
  end

  def test_classes_name_dtypes
    made = [DeviceArray.from([1], dtype: SFloat), DeviceArray.rand(1, dtype: SFloat), DeviceArray.seq(1, dtype: SFloat),
            DeviceArray.rand_norm(1, dtype: SComplex).real, DeviceArray[1].cast(SFloat),
            DeviceArray.zeros(1, dtype: SFloat)]
    assert_equal [:float32], made.map(&:dtype).uniq
    assert_raises_with(TypeError, /a dtype/) { DeviceArray.zeros(1, dtype: RObject) }
  end

  def test_buffers_take_only_their_own_type_as_bytes
    assert_equal [[1.5]] * 3, [Float32Buffer.from_binary(SFloat[1.5]), Float32Buffer.from_binary(SFloat[1.5].hton),
                               Float32Buffer.from(DFloat[1.5])].map(&:to_a)
    assert_raises_with(TypeError, /float32.*DFloat.*`from`/) { Float32Buffer.from_binary(DFloat[1.5]) }
    assert_equal [1.5], DeviceArray.from(SFloat[1.5].hton).to_a
  end
end
