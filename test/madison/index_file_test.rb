# frozen_string_literal: true

require "zlib"
require_relative "index_helper"

# Saving, loading and updating an index.
class MadisonIndexFileTest < Minitest::Test
  include IndexHelper

  def setup = @dir = Dir.mktmpdir("madison")
  def teardown = FileUtils.remove_entry(@dir)
  def path = File.join(@dir, "records.madison")
  def load(...) = Madison::Index.load(path, ...)

  def test_a_loaded_index_is_the_saved_one_and_can_change
    index = index_of(records(1300))
    30.times { index.add(_1, record).delete("id#{(2 * _1) + 1}") }
    both = [index.save(path), load]
    changes = records(400)
    2.times do
      query = record
      assert_equal(*both.map { [_1.fields, _1.ids, _1[4], _1.search(query, where: { kind: 1 }), _1.top_k(k: 2)] })
      both.each { _1.add_all(changes).save(path) }
    end
    assert_equal ["records.madison"], Dir.children(@dir)
  end

  def test_files_of_format_1_open
    customers, vectors = %w[customers vectors].map { Madison::Index.load(fixture("madison", "#{_1}-1.madison")) }
    assert_equal [{ name: 3.0, city: 1.0, kind: 0.0 }, :names], [customers.fields, customers.tokens]
    assert_equal [*1..6, *8..20, "c1", "c2"], customers.ids
    assert_equal({ name: "Café Müller", city: "Köln", kind: "shop" }, customers["c1"])
    assert_equal [["c1", 1.0]], customers.search({ name: "CAFE MULLER" }, k: 1, where: { kind: "shop" })
    assert_equal [["c2", 1.0]], customers.search({ name: "東京タワー" })
    assert_equal [[[2, 1.0]], [3.0, 4.0, 0.0]], [vectors.search([6, 8, 0], k: 1), vectors[2]]
  end

  def test_a_callable_is_given_again
    Madison::Index.new(tokens: :chars.to_proc).add_all(1 => "ab", 2 => "ba").save(path)
    assert_equal [1, 2], load(tokens: :chars.to_proc).search("a").map(&:first)
    assert_equal [[1, 2]], load.groups(min_score: 1)
    assert_raises_with(Madison::Error, /tokens:/) { load.search("a") }
    assert_raises_with(ArgumentError, /callable/) { load(tokens: :words) }
  end

  def test_every_cut_and_every_changed_byte_is_refused
    index_of(records(2)).save(path)
    bytes = File.binread(path)
    bytes.size.times do |place|
      [bytes[0, place], bytes.dup.tap { _1.setbyte(place, _1.getbyte(place) ^ (1 << rng.rand(8))) }].each do |damaged|
        File.binwrite(path, damaged)
        assert_raises_with(Madison::Error, /records.madison: .*(damaged|not a Madison index|newer)/) { load }
      end
    end
  end

  def test_damage_under_a_right_checksum_does_no_harm
    index_of(records(12)).add(1, record).save(path)
    bytes = File.binread(path)
    outcomes = Array.new(400) do
      body = bytes[0...-8].tap { _1.setbyte(rng.rand(16...(_1.size - 8)), [0, 1, 127, 255].sample(random: rng)) }
      File.binwrite(path, body + [Zlib.crc32(body)].pack("Q<"))
      load.then { [_1.search(record), _1.ids, _1.top_k(engine: :native), _1.add(0, record).refit] } && :read
    rescue Madison::Error, ArgumentError, TypeError
      :refused
    end
    assert_equal %i[read refused], outcomes.uniq.sort
  end

  def test_other_files_are_named_for_what_they_are
    File.binwrite(path, "MADISON\0#{[2].pack("Q<")}")
    assert_raises_with(Madison::Error, /format 2.*upgrade/) { load }
    assert_raises_with(Madison::Error, /directory/) { Madison::Index.load(@dir) }
    assert_raises(Errno::ENOENT) { Madison::Index.load("#{path}.missing") }
    assert_raises_with(Errno::ENOENT, %r{none/a}) { Madison::Index.new.save("#{@dir}/none/a") }
  end

  def test_a_file_written_over_in_place_raises
    index_of(records(2000)).save(path)
    index = load
    File.truncate(path, 10)
    assert_raises_with(Madison::Error, /written over/) { index.search(record) }
  end

  def test_a_replaced_file_leaves_its_readers_working
    writer = Madison::Index.new.add(1, "a").save(path)
    reader = load
    refute_predicate reader, :stale?
    writer.add(2, "a").save(path)
    assert_equal [true, false, [[1, 1.0]]], [reader.stale?, writer.stale?, reader.search("a")]
  end

  def test_a_full_disk_leaves_the_old_file
    Madison::Index.new.add(1, "a").save(path)
    assert_equal "File too large - #{path}", in_process(<<~RUBY)
      require "madison"
      trap("XFSZ", "IGNORE")
      Process.setrlimit(:FSIZE, 20_000)
      begin
        Madison::Index.update(#{path.dump}) { |index| index.add_all(Array.new(2000) { [_1, "record \#{_1}"] }) }
      rescue SystemCallError => e
        print e.message
      end
    RUBY
    assert_equal [[1], ["records.madison"]], [load.ids, Dir.children(@dir)]
    assert_raises(Errno::ENOSPC) { load.save("/dev/full") }
  end

  def test_a_kill_leaves_a_whole_file_and_no_lock
    Madison::Index.new.add_all(Array.new(20_000) { [_1, "record #{_1}"] }).save(path)
    in_process(<<~RUBY)
      require "madison"
      path = #{path.dump}
      8.times do |turn|
        child = fork { loop { Madison::Index.update(path) { _1.add(_1.size, "more") } } }
        sleep 0.02 + (turn * 0.007)
        Process.kill(:KILL, child)
        Process.wait(child)
        Madison::Index.update(path) { _1.add(_1.size, "more") }
      end
    RUBY
    assert_operator load.size, :>=, 20_008
    assert_equal (0...load.size).to_a, load.ids
  end

  def test_updates_from_processes_and_threads_are_all_kept
    Madison::Index.new.save(path)
    in_process(<<~RUBY)
      require "madison"
      add = ->(id) { Madison::Index.update(#{path.dump}) { _1.add(id, "record") } }
      4.times { |child| fork { Array.new(2) { |n| Thread.new { 10.times { add.call([child, n, _1].join) } } }.each(&:join) } }
      exit Process.waitall.all? { _2.success? }
    RUBY
    assert_equal 80, load.size
  end

  def test_an_update_that_fails_saves_nothing
    Madison::Index.new.save(path)
    assert_raises(IOError) { Madison::Index.update(path) { _1.add(1, "a") && raise(IOError) } }
    assert_raises_with(Madison::Error, /outer/) { Madison::Index.update(path) { Madison::Index.update(path, &:refit) } }
    assert_raises_with(Madison::Error, /do not save/) { Madison::Index.update(path) { _1.add(1, "a").save(path) } }
    assert_equal [2], Madison::Index.update(path) { _1.add(2, "a") }.ids
  end

  def test_forked_workers_share_the_file
    index_of(records(50)).save(path)
    assert_equal "[true, true]", in_process(<<~RUBY)
      require "madison"
      index = Madison::Index.load(#{path.dump})
      found = index.search({ name: "w1" })
      Process.wait(fork { print [index.search({ name: "w1" }) == found, File.read("/proc/self/maps").include?("records.madison")] })
    RUBY
  end
end
