# frozen_string_literal: true

require "test_helper"
require "rubycu"

# What the tests of the PTX executor share.
module PtxHelper
  include SGC::CU

  BUILDS = { optimised: [], fast_math: ["--use_fast_math"], debug: ["-G"] }.freeze

  def self.compiled = @compiled ||= {}

  def kernel(file, name, build = :optimised)
    compiled = PtxHelper.compiled[[file,
                                   build]] ||= CUModule.compile_file(fixture("ptx", file), options: BUILDS.fetch(build))
    compiled.function(name)
  end

  def ints(values) = DeviceArray.from(values, dtype: :int32)
  def zeros(count, dtype = :int32) = DeviceArray.zeros(count, dtype:)
  def random_ints(count) = Array.new(count) { rng.rand(-999..999) }

  # A module whose kernel `k` runs `body`, on line 7, with the thread's index in `t`, and then stores `r`.
  def ptx(body, before: "")
    <<~PTX
      .version 8.0
      .target sm_80
      .address_size 64
      #{before}
      .visible .entry k(.param .u64 results) {
        .reg .b32 t, r; .reg .b64 out; .reg .pred p; mov.u32 t, %tid.x; mov.u32 r, 0;
        #{body}
        ld.param.u64 out, [results]; mad.wide.u32 out, t, 4, out; st.u32 [out], r;
      }
    PTX
  end

  def run_ptx(body, threads: 1, **parts)
    zeros(threads).tap do |out|
      CUModule.new.load_data(ptx(body, **parts)).function("k").call(out, grid: 1, block: threads)
    end.to_a
  end
end
