# frozen_string_literal: true

require_relative "helper"

# The executor takes short ways with values and addresses that are evenly spaced. None may change a result.
class PtxFormsTest < Minitest::Test
  include PtxHelper

  EDGES = [0, 1, 2, 4, 31, 32, 64, -1, -4, -40, 2**31, (2**31) - 20, (2**31) - 1, 2**27, 2**16].freeze
  # N is a register of 32 bits, W one of 64, and P a predicate.
  OPERATIONS = ["add.s32 N,N,N", "sub.s32 N,N,N", "mad.lo.s32 N,N,N,N", "mul.lo.s32 N,N,N",
                "shl.b32 N,N,N", "neg.s32 N,N", "shr.s32 N,N,N", "xor.b32 N,N,N",
                "min.u32 N,N,N", "rem.u32 N,N,7", "mov.b32 N,N", "selp.b32 N,N,N,P",
                "mul.wide.s32 W,N,N", "mul.wide.u32 W,N,N", "mad.wide.s32 W,N,N,W", "cvt.s64.s32 W,N",
                "cvt.u64.u32 W,N", "cvt.u32.u64 N,W", "add.s64 W,W,W", "sub.s64 W,W,W",
                "mul.lo.s64 W,W,W", "shl.b64 W,W,N", "mov.b64 W,W", "shr.u64 W,W,N",
                "selp.b64 W,W,W,P", "setp.lt.s32 P,N,N", "setp.ge.u32 P,N,N", "setp.eq.s32 P,N,N",
                "setp.le.s64 P,W,W", "setp.gt.u64 P,W,W", "xor.pred P,P,P", "mov.pred P,P"].freeze

  # The reference is the same program on values from memory, whose instructions are checked against a GPU's answers.
  def test_random_programs_give_the_same_on_spaced_values_as_on_loaded_ones
    60.times do
      lines = Array.new(6) { [EDGES.sample(random: rng), [0, EDGES.sample(random: rng)].sample(random: rng)] }
      steps = Array.new(25) { step }
      rows = lines.map { |base, gap| Array.new(70) { (base + (_1 * gap)) % (2**32) } }
      inputs = DeviceArray.from(rows, dtype: :uint32)
      spaced = lines.each_with_index.map { |(base, gap), at| "mad.lo.s32 n#{at}, t, #{gap}, #{base};" }
      loaded = lines.each_index.map { "ld.global.u32 n#{_1}, [from+#{_1 * 280}];" }
      assert_equal run_steps(loaded, steps, inputs), run_steps(spaced, steps, inputs), (spaced + steps).join("\n")
    end
  end

  GATHER = <<~CUDA
    template <typename T> __global__ void gather(const T* in, T* out, T* again, int start, int across, int down, int active) {
      __shared__ T tile[512];
      int t = threadIdx.y * blockDim.x + threadIdx.x, at = start + threadIdx.x * across + threadIdx.y * down;
      for (int k = t; k < 512; k += blockDim.x * blockDim.y) tile[k] = in[k];
      __syncthreads();
      if (t < active) out[t + 3] = in[at] + 2 * tile[at] + 4 * again[at];
      __syncthreads();
      again[t] = in[t];
    }
  CUDA

  def test_addresses_of_every_pattern_reach_their_own_values
    compiled = CUModule.compile(GATHER)
    [["int", :int32], ["double", :float64]].product([8, 16, 32, 23], [0, 1, 2, -1], [0, 1, 16, 37]) do |type, *rest|
      check_gather(compiled.function("gather<#{type[0]}>"), type[1], *rest)
    end
  end

  private

  def step
    name, operands = OPERATIONS.sample(random: rng).split
    guard = rng.rand(6).zero? ? "@p#{rng.rand(6)} " : ""
    "#{guard}#{name} #{operands.gsub(/[NWP]/) { "#{_1.downcase}#{rng.rand(6)}" }};"
  end

  def run_steps(start, steps, inputs)
    out = zeros(70 * 32, :uint32)
    each = ->(&line) { Array.new(6, &line).join("\n") }
    CUModule.new.load_data(<<~PTX).function("k").call(inputs, out, block: 70)
      .version 8.0 .target sm_80 .address_size 64
      .visible .entry k(.param .u64 inputs, .param .u64 results) {
        .reg .b32 t, n<6>; .reg .b64 from, to, w<6>; .reg .pred p<6>; mov.u32 t, %tid.x;
        ld.param.u64 from, [inputs]; mad.wide.u32 from, t, 4, from; ld.param.u64 to, [results]; mad.wide.u32 to, t, 128, to;
        #{start.join("\n")}
        #{each.call { "cvt.s64.s32 w#{_1}, n#{_1}; setp.lt.s32 p#{_1}, n#{_1}, 20;" }}
        #{steps.join("\n")}
        #{each.call { "st.u64 [to+#{8 * _1}], w#{_1}; st.u32 [to+#{48 + (4 * _1)}], n#{_1}; @p#{_1} st.u32 [to+#{72 + (4 * _1)}], 1;" }}
      }
    PTX
    out.to_a
  end

  def check_gather(gather, dtype, width, across, down)
    values = random_ints(512)
    start = rng.rand(32..99)
    active = [4 * width, rng.rand(1..(4 * width))].sample(random: rng)
    out = zeros(140, dtype)
    from, again = Array.new(2) { DeviceArray.from(values, dtype:) }
    gather.call(from, out, again, start, across, down, active, block: [width, 4])
    expected = Array.new(active) { 7 * values[start + (_1 % width * across) + (_1 / width * down)] }
    assert_equal [0, 0, 0, *expected, *[0] * (137 - active)], out.to_a, [dtype, width, across, down, active].inspect
  end
end
