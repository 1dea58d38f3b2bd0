# frozen_string_literal: true

require_relative "core_helper"
require "json"

class ProfileTest < Minitest::Test
  include CoreHelper

  def setup
    @x = ints([0])
    @add = kernel("add")
  end

  def test_it_lists_each_kernel_with_its_time_and_source
    gate = kernel("gate")
    flag = Int32Buffer.new(1, page_locked: true)
    stream = CUStream.create
    profile = SGC.profile do
      2.times { add }
      gate.call(flag, gpu? ? 20_000 : 200_000, threads: 1, stream:)
    end
    *adds, slow = profile.launches

    assert_equal [%w[add add gate], [SOURCE] * 3], [profile.launches.map(&:name), profile.launches.map(&:source)]
    assert_predicate stream, :done?
    assert_operator slow.milliseconds, :>, 1
    assert_in_delta adds.sum(&:milliseconds) + slow.milliseconds, profile.milliseconds
    assert_match(/Name\n(.*\n)? +1 +[\d.]+ +[\d.]+  gate\n(.*\n)?3 launches in [\d.]+ ms, 0 new programs\n\z/,
                 profile.to_s)
  end

  def test_it_counts_the_sources_that_are_new_to_the_process
    source = "__global__ void k() {} // #{Random.new_seed}"

    assert_equal 2, SGC.profile { [1, 1, 2].each { CUModule.compile(source, defines: { N: _1 }) } }.compiles
    assert_equal 0, SGC.profile { CUModule.compile(source, defines: { N: 2 }) }.compiles
  end

  def test_it_evaluates_the_blocks_arrays_and_so_does_measure
    profile = SGC.profile { @x * 3 }
    doubled = nil
    CUEvent.measure { doubled = @x * 2 }

    assert_equal 1, profile.launches.size
    refute_empty SGC.profile { [1, @x * 4] }.launches
    assert_empty SGC.profile { doubled }.launches
  end

  def test_a_graph_is_one_launch_when_replayed_and_none_when_recorded
    graph = nil

    assert_empty SGC.profile { graph = CUGraph.capture { 3.times { add } } }.launches
    assert_equal([["a graph of 3 operations", nil]], SGC.profile { graph.launch }.launches.map { [_1.name, _1.source] })
  end

  def test_profiles_nest_and_end_with_an_exception
    inner = nil
    outer = SGC.profile do
      add
      assert_raises(ZeroDivisionError) { SGC.profile { add || (1 / 0) } }
      inner = SGC.profile { add }
    end
    add

    assert_equal [3, 1, [4]], [outer.launches.size, inner.launches.size, @x.to_a]
    assert_raises_with(ArgumentError, /block/) { SGC.profile }
  end

  def test_the_trace_has_a_track_for_each_stream_and_leaves_out_what_could_not_be_timed
    profile = SGC.profile do
      2.times { add }
      CUStream.create { add }
      CUContext.create(CUDevice.get(0)) { compile("__global__ void gone() {}", "gone").call(block: 1) }
    end
    events = Dir.mktmpdir do |folder|
      profile.save_trace(path = File.join(folder, "trace.json"))
      JSON.parse(File.read(path)).fetch("traceEvents")
    end

    assert_predicate profile.launches.last.milliseconds, :nan?
    assert_equal([%w[add X]] * 3, events.map { _1.values_at("name", "ph") })
    assert_equal [2, 1], events.map { _1["tid"] }.tally.values
    events.each_cons(2) { |first, second| assert_operator first["ts"] + first["dur"], :<=, second["ts"] + 1 }
  end

  private

  def add = @add.call(@x, 1, 1, threads: 1)
end
