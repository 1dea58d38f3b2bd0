# frozen_string_literal: true

require_relative "helper"

# PTX as people write it by hand, and PTX that must be refused.
class PtxLanguageTest < Minitest::Test
  include PtxHelper

  MALFORMED = {
    "frobnicate.u32 r, t;" => "no such instruction",
    "add.u32 r, t, nobody;" => "`nobody` is not declared",
    "add.u32 r, t;" => "takes 3 operands",
    "add.u33 r, t, t;" => "needs one of the types",
    "add.u32.loudly r, t, t;" => "`.loudly` does not belong",
    "add.u64 r, t, t;" => "where a .u64 is needed",
    "add.u32 r t, t;" => "expected `,` or `;`",
    "@t bra nowhere;" => "where a .pred is needed",
    "bra nowhere;" => "no label `nowhere`",
    "mov.u32 r, 1 / 0;" => "has no value",
    "mov.u32 r, 0xZ;" => "not a number",
    ".local .b8 huge[1000000];" => "does not fit in local memory",
    "mov.u32 r, #{"(" * 9999}1#{")" * 9999};" => "nested more than 64 deep",
    ("{" * 99_999) + ("}" * 99_999) => "nested more than 64 deep"
  }.freeze

  UNSUPPORTED = {
    "wgmma.fence.sync.aligned;" => /warpgroup's matrix product \(wgmma.fence.*use nvcuda::wmma/,
    "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [out, {r}], [r];" => /tensor map.*use cuda::memcpy_async/,
    "mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.xor.popc {r, r}, {r}, {r}, {r, r};" => /rare form of matrix/,
    "tex.cube.v4.u32.f32 {r, r, r, r}, [out, {r, r, r, r}];" => /cube.*up to three axes/,
    "call cudaDeviceSynchronize;" => /dynamic parallelism.*cudaDeviceSynchronize.*from Ruby/,
    "mov.u64 out, %current_graph_exec;" => /%current_graph_exec.*on a GPU/
  }.freeze

  def test_literals_and_constant_expressions
    assert_equal [8 + 5 + 255 + 32 - 14],
                 run_ptx("mov.u32 r, 010 + 0b101 + 0xFFU + WARP_SZ - (1 < 2 ? 2 * (15 >> 1) : 0);")
    assert_equal [-125], run_ptx(".reg .f32 f; mul.f32 f, -1.25e2, 0d3FF0000000000000; cvt.rzi.s32.f32 r, f;")
  end

  def test_inner_scopes_have_their_own_registers_and_labels
    scope = "{ .reg .b32 t; mov.u32 t, 0; top: add.u32 r, r, 10; add.u32 t, t, 1; setp.lt.u32 p, t, 2; @p bra top; }"
    assert_equal [40, 41], run_ptx("#{scope} #{scope} add.u32 r, r, t;", threads: 2)
  end

  def test_vector_registers_and_array_elements
    body = ".reg .v2 .u32 v; ld.global.v2.u32 v, [a]; ld.global.u32 r, a[3]; mad.lo.u32 r, v.x, v.y, r;"
    assert_equal [13], run_ptx(body, before: ".global .align 8 .u32 a[] = {2, 3, 5, 7};")
  end

  def test_functions_with_register_parameters
    function = ".func (.reg .u32 sum) plus(.reg .u32 a, .reg .u32 b) { add.u32 sum, a, b; ret; }"
    assert_equal [5, 6, 7], run_ptx("call (r), plus, (t, 5);", before: function, threads: 3)
  end

  def test_alloca_gives_separate_blocks
    body = <<~PTX.tr("\n", " ")
      .reg .b64 a, b, size, top; .reg .b32 x; mad.wide.u32 size, t, 4, 4; alloca.u64 a, size; st.local.u32 [a], t;
      stacksave.u64 top; alloca.u64 b, size, 16; st.local.u32 [b], 10; ld.local.u32 x, [b]; stackrestore.u64 top;
      ld.local.u32 r, [a]; add.u32 r, r, x;
    PTX
    assert_equal [10, 11, 12], run_ptx(body, threads: 3)
  end

  def test_barriers_in_shared_memory_order_each_phase
    phase = "{ mbarrier.arrive.shared.b64 state, [gate]; " \
            "wait: mbarrier.test_wait.shared.b64 p, [gate], state; @!p bra wait; }"
    body = <<~PTX.tr("\n", " ")
      .reg .b64 state; .reg .b32 own, other; mov.u32 other, s; mad.lo.u32 own, t, 4, other;
      mad.lo.s32 other, t, -4, other; setp.eq.u32 p, t, 0; @p mbarrier.init.shared.b64 [gate], 70; bar.sync 0;
      st.shared.u32 [own], t; #{phase} ld.shared.u32 r, [other+276]; #{phase} st.shared.u32 [own], r;
    PTX
    assert_equal [*0..69].reverse, run_ptx(body, before: ".shared .b64 gate; .shared .u32 s[70];", threads: 70)
  end

  def test_branch_tables
    body = "x: .branchtargets a, b, c; rem.u32 r, t, 3; brx.idx r, x; c: add.u32 r, r, 10; b: add.u32 r, r, 100; a:"
    assert_equal [0, 101, 112, 0], run_ptx(body, threads: 4)
  end

  # Each block stirs `r`, and then goes to one of two others by a bit of it, until the thread's 200 moves are spent.
  def test_threads_find_their_own_way_through_random_branches
    20.times do
      graph = Array.new(rng.rand(1..25)).then { |blocks| blocks.map { Array.new(2) { rng.rand(blocks.size) } } }
      code = graph.each_with_index.map do |(taken, other), index|
        "B#{index}: mad.lo.u32 r, r, 69069, #{index}; add.u32 moves, moves, 1; setp.gt.u32 p, moves, 200; " \
          "@p bra done; setp.lt.s32 p, r, 0; @p bra B#{taken}; bra B#{other};"
      end
      body = ".reg .b32 moves; mov.u32 r, t; mov.u32 moves, t; bra B0; #{code.shuffle(random: rng).join(" ")} done:"
      assert_equal Array.new(45) { |thread| walk(graph, thread) }, run_ptx(body, threads: 45).map { _1 % (1 << 32) }
    end
  end

  def test_lanes_meet_again_when_a_branch_is_laid_out_of_line
    cpu_only "a GPU does not promise to reconverge"
    body = "setp.lt.u32 p, t, 3; @p bra cold; join: activemask.b32 r; bra done; cold: add.u32 r, t, 1; bra join; done:"
    assert_equal [255] * 8, run_ptx(body, threads: 8)
  end

  def test_malformed_ptx_is_refused_with_its_line
    cpu_only "the driver has its own wording"
    MALFORMED.each do |body, reason|
      assert_raises_with(CUInvalidImageError, "line 7", reason) { CUModule.new.load_data(ptx(body)) }
    end
  end

  def test_truncated_ptx_is_refused
    cpu_only "the driver has its own parser"
    text = File.read(fixture("ptx", "sm10.ptx"))
    (text.rindex("{") + 1...text.rindex("}")).step(7) do |size|
      assert_raises(CUInvalidImageError) { CUModule.new.load_data(text[0, size]) }
    end
  end

  def test_vector_registers_are_passed_and_returned
    swap = ".func (.reg .v2 .u32 y) swap(.reg .v2 .u32 x, .reg .u32 n) { add.u32 y.x, x.y, n; mov.u32 y.y, x.x; ret; }"
    body = ".reg .v2 .u32 v, w; mov.u32 v.x, 6; mov.u32 v.y, 7; call (w), swap, (v, t); mad.lo.u32 r, w.x, 10, w.y;"
    assert_equal [76, 86], run_ptx(body, before: swap, threads: 2)
  end

  def test_what_a_card_refuses_to_load_is_refused
    use = "ld.const.u32 r, [a]; ld.const.u32 t, [b]; add.u32 r, r, t;"
    assert_equal [0], run_ptx(use, before: ".const .u32 a[8192]; .const .u32 b[8192];")
    too_much = ".const .u32 a[8192]; .const .u32 b[8193];"
    assert_raises_with(CUInvalidImageError, "constant") { run_ptx(use, before: too_much) }
    assert_raises_with(CUInvalidImageError, "absent") { run_ptx("call absent;", before: ".extern .func absent();") }
  end

  def test_what_is_unsupported_is_refused_by_name_and_spares_other_kernels
    cpu_only "a GPU runs these"
    before = ".extern .func cudaDeviceSynchronize(); " \
             ".entry other(.param .u64 x) { .reg .b64 a; ld.param.u64 a, [x]; st.u32 [a], 9; }"
    UNSUPPORTED.each do |body, name|
      loaded = CUModule.new.load_data(ptx(body, before:))
      out = zeros(1)
      assert_raises_with(SGC::CU::CUStandardError, name, "line 7") { loaded.function("k").call(out, threads: 1) }
      loaded.function("other").call(out, threads: 1)
      assert_equal [9], out.to_a
    end
  end

  private

  def walk(graph, thread)
    (thread..200).inject([thread, 0]) do |(value, block), _|
      stirred = ((value * 69_069) + block) % (1 << 32)
      [stirred, graph[block][1 - stirred[31]]]
    end.first
  end
end
