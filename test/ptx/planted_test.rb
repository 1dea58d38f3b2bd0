# frozen_string_literal: true

require_relative "helper"
require_relative "planted"

# Each planted bug is reported with its lines and its cure, and its repair is not.
class PtxPlantedTest < Minitest::Test
  include PtxHelper

  # What the report says, by how the kernel's name starts.
  PHRASES = {
    past_view: ["write outside the view", "0 bytes past the end of the 400-byte view at offset 0 of the 512-byte"],
    past: ["out-of-bounds"],
    misaligned: ["misaligned"],
    after_free: ["use after free"],
    unwritten_tail: ["nothing has written", "at offset 144 of the 256-byte shared variable tile", "is stored"],
    unwritten_bins: ["nothing has written", "shared variable bins", "does not start as zeros"],
    unwritten_local: ["nothing has written", "local variables", "give the variable a value"],
    unwritten_index: ["nothing has written", "makes an address"],
    unwritten_flag: ["nothing has written", "decides a branch"],
    unwritten: ["nothing has written", "fill it first"],
    shared: ["shared-memory race", /by thread \(\d+, 0, 0\)/, "__syncthreads()"],
    global_sum_of_threads: ["global-memory race", /by thread \(\d+, 0, 0\) \(/, "use an atomic"],
    global_missing_barrier: ["global-memory race", "write by thread (0, 0, 0) (", "__syncthreads()"],
    global: ["global-memory race", /by thread \(\d+, 0, 0\) of block \(0, 0, 0\)/, "of block (1, 0, 0)", "any order"],
    barrier: ["mismatched barriers", /at which thread \(\d+, 0, 0\) waits/, "the same calls"],
    syncwarp_without: ["the mask 0xff ", "does not name lane 8"],
    shuffle_without: ["the mask 0xffff ", "does not name lane 16"],
    shuffle_from_exited: [/reads lane \d+, which has exited/],
    shuffle_from_outside: ["reads lane 16, which is not in its mask"],
    grid_sync: ["pass cooperative: true"],
    leak: ["1024 bytes from this malloc, in 128 blocks", "call free"]
  }.freeze

  MAY_BE_HARMLESS = Planted::NAMES.grep(/\A(past_view|unwritten|global|leak)/).freeze

  def self.compiled = @compiled ||= {}

  def planted(fixed, build) = self.class.compiled[[fixed, build]] ||= Planted.compile(fixed:, options: BUILDS[build])

  Planted::NAMES.product(%i[optimised debug]) do |name, build|
    define_method("test_#{name}_#{build}") do
      Planted.run(planted(true, build), name)
      cpu_only("a GPU runs the repair, and misses the bug or loses its context")
      phrases = PHRASES.find { |start, _| name.start_with?(start.to_s) }.last
      # With -G, the compiler does not say where it has inlined a header's code.
      lines = [name, build] == ["grid_sync_alone", :debug] ? [] : Planted.lines(name).map { /planted\.cu:#{_1}\b/ }
      error = assert_raises_with(CULaunchFailedError, "kernel #{name}, thread (", *phrases, *lines) do
        Planted.run(planted(false, build), name)
      end
      refute_match(/\b_Z\w/, error.message)
    end
  end

  def test_without_strict_what_may_be_harmless_warns_once_and_the_rest_raises
    cpu_only("a GPU has no checks")
    out, err, status = run_ruby("-r", File.join(__dir__, "planted.rb"), "-e", <<~RUBY, env: { "SGC_CPU_CHECKS" => nil })
      compiled = Planted.compile(fixed: false)
      (Planted::NAMES * 2).each do |name|
        Planted.run(compiled, name)
        puts name
      rescue SGC::CU::CULaunchFailedError
        next
      end
    RUBY
    assert_predicate status, :success?, err
    assert_equal MAY_BE_HARMLESS * 2, out.split
    warned = err.split(/^sgc-ruby-cuda: warning: /).drop(1)
    assert_equal warned.uniq, warned
    assert_empty MAY_BE_HARMLESS - warned.map { _1[/in kernel (\w+)/, 1] }
    assert_equal 1, warned.grep(/kernel unwritten_sum,/).size
  end
end
