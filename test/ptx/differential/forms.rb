# frozen_string_literal: true

require_relative "form"

module Differential
  # Every form of instruction that the CPU device computes, by family.
  class Forms
    SIGNED = %w[s16 s32 s64].freeze
    INTEGERS = (%w[u16 u32 u64] + SIGNED).freeze
    BITS = %w[b16 b32 b64].freeze
    WORDS = %w[u32 s32].freeze
    HALVES = %w[f16 f16x2].freeze
    BRAINS = %w[bf16 bf16x2].freeze
    ROUNDINGS = %w[rn rz rm rp].freeze
    TO_INTEGER = %w[rni rzi rmi rpi].freeze
    RELATIONS = %w[eq ne lt le gt ge].freeze
    FLOAT_RELATIONS = (RELATIONS + %w[equ neu ltu leu gtu geu num nan]).freeze
    FTZ = [nil, "ftz"].freeze
    SAT = [nil, "sat"].freeze
    RELU = [nil, "relu"].freeze
    FAMILIES = %w[integers carries bits floats halves underflows nans approximations comparisons integer_conversions
                  float_conversions memory atomics warps scalar_video packed_video minifloats
                  vector_atomics copies].freeze

    def self.of(family) = new.tap { |forms| forms.send(family) }.to_a
    def self.all = FAMILIES.flat_map { |family| of(family) }

    def initialize = @forms = []
    def to_a = @forms

    private

    # Yields each spelling made of one choice from each list, and then the choices.
    def spell(*parts)
      first, *rest = parts.map { |part| part.is_a?(Array) ? part : [part] }
      first.product(*rest).each { |choices| yield choices.compact.join("."), *choices }
    end

    def code(text, result, *sources, bound: nil) = @forms << Form.new(text, result, sources, bound)

    def plain(name, result, *sources, bound: nil)
      code("#{name} #{%w[d a b c e].first(sources.size + 1).join(", ")}", result, *sources, bound:)
    end

    # Forms whose result and `count` sources all have the type that ends their name.
    def uniform(count, *parts, bound: nil)
      spell(*parts) do |name, *, type|
        plain(name, *[type] * (count + 1), bound:)
      end
    end

    def integers
      uniform(2, %w[add sub mul.lo mul.hi div rem min max], INTEGERS)
      uniform(2, %w[add.sat sub.sat min.relu max.relu], "s32")
      uniform(3, %w[mad.lo mad.hi sad], INTEGERS)
      uniform(3, %w[mad.hi.sat mad24.hi.sat], "s32")
      uniform(1, %w[abs neg], SIGNED)
      uniform(2, "mul24", %w[lo hi], WORDS)
      uniform(3, "mad24", %w[lo hi], WORDS)
      uniform(3, %w[dp4a dp2a.lo dp2a.hi], WORDS, WORDS)
      uniform(2, %w[add min max], %w[u16x2 s16x2])
      uniform(2, %w[min.relu max.relu], "s16x2")
      { "u16" => "u32", "s16" => "s32", "u32" => "u64", "s32" => "s64" }.each do |type, wide|
        plain("mul.wide.#{type}", wide, type, type)
        plain("mad.wide.#{type}", wide, type, type, wide)
      end
    end

    # Each link of a chain gives its value, and then its flag.
    def carries
      spell(%w[add sub mad.lo mad.hi], %w[u32 s32 u64 s64]) do |_, operation, type|
        chain = operation == "sub" ? "sub" : "add"
        sources = operation == chain ? "a, b" : "a, b, c"
        carrying = operation.sub(/\A\w+/, '\0c')
        start = "#{chain}.cc.#{type} t, c, e;"
        ["#{operation}.cc.#{type} d, #{sources}", "#{start} #{carrying}.cc.#{type} d, #{sources}"].each do |link|
          code(link, *[type] * 5)
          code("#{link}; #{chain}c.#{type} d, 0, 0", *[type] * 5)
          code("#{link}; #{chain == "add" ? "sub" : "add"}c.#{type} d, 0, 0", *[type] * 5)
        end
        code("#{start} #{carrying}.#{type} d, #{sources}", *[type] * 5)
      end
    end

    def bits
      uniform(2, %w[and or xor], ["pred", *BITS])
      uniform(1, %w[not mov], ["pred", *BITS])
      uniform(1, "cnot", BITS)
      uniform(1, "brev", %w[b32 b64])
      spell(%w[popc clz], %w[b32 b64]) { |name, _, type| plain(name, "u32", type) }
      spell("bfind", [nil, "shiftamt"], %w[u32 s32 u64 s64]) { |name, *, type| plain(name, "u32", type) }
      %w[count u32].each do |amount|
        spell("shl", BITS) { |name, _, type| plain(name, type, type, amount) }
        spell("shr", BITS + INTEGERS) { |name, _, type| plain(name, type, type, amount) }
        spell("shf", %w[l r], %w[clamp wrap], "b32") { |name| plain(name, "b32", "b32", "b32", amount) }
        spell("bmsk", %w[clamp wrap], "b32") { |name| plain(name, "b32", amount, amount) }
        spell("szext", %w[clamp wrap], WORDS) { |name| plain(name, "b32", "b32", amount) }
      end
      spell("bfe", %w[u32 s32 u64 s64]) { |name, _, type| plain(name, type, type, "count", "count") }
      spell("bfi", %w[b32 b64]) { |name, _, type| plain(name, type, type, type, "count", "count") }
      spell("prmt.b32", [nil, "f4e", "b4e", "rc8", "ecl", "ecr", "rc16"]) { |name| plain(name, *["b32"] * 4) }
      [0x00, 0x1a, 0x80, 0x96, 0xca, 0xe8, 0xfe, 0xff].each do |table|
        code("lop3.b32 d, a, b, c, #{table}", *["b32"] * 4)
      end
      spell("lop3", %w[and or], "b32") { |name| code("#{name} word|d, a, b, c, 0x80, e", "pred", *["b32"] * 3, "pred") }
      code("sub.s32 t, c, 16; div.s32 t, t, 3; fns.b32 d, a, b, t", "b32", "b32", "lane", "lane")
      packing
    end

    def packing
      code("mov.b32 d, {a, b}", "b32", "b16", "b16")
      code("mov.b64 d, {a, b}", "b64", "b32", "b32")
      code("mov.b64 d, {a, b, c, e}", "b64", *["b16"] * 4)
      ["{d, t}", "{_, d}"].each do |parts|
        code("mov.b32 #{parts}, a", "b16", "b32")
        code("mov.b64 #{parts}, a", "b32", "b64")
      end
      code("mov.b64 {t, u, d, _}, a", "b16", "b64")
    end

    def floats
      { 2 => %w[add sub mul], 3 => %w[fma mad] }.each do |count, operations|
        uniform(count, operations, ROUNDINGS, FTZ, SAT, "f32")
        uniform(count, operations, ROUNDINGS, "f64")
      end
      uniform(2, %w[add sub mul min max copysign], %w[f32 f64])
      uniform(2, "div", ROUNDINGS, FTZ, "f32")
      uniform(2, "div", ROUNDINGS, "f64")
      uniform(1, %w[rcp sqrt], ROUNDINGS, FTZ, "f32")
      uniform(1, %w[rcp sqrt], ROUNDINGS, "f64")
      uniform(1, %w[abs neg], FTZ, "f32")
      uniform(1, %w[abs neg], "f64")
      uniform(2, %w[min max], FTZ, %w[NaN xorsign.abs NaN.xorsign.abs], "f32")
      uniform(2, %w[min max], "ftz", "f32")
      spell("testp", %w[finite infinite number notanumber normal subnormal], %w[f32 f64]) do |name, *, type|
        plain(name, "pred", type)
      end
    end

    def halves
      uniform(2, %w[add sub mul], [nil, "rn"], FTZ, SAT, HALVES)
      uniform(2, %w[add sub mul], [nil, "rn"], BRAINS)
      uniform(3, "fma.rn", FTZ, [nil, "sat", "relu"], HALVES)
      uniform(3, "fma.rn", RELU, BRAINS)
      { FTZ => HALVES, [nil] => BRAINS }.each do |ftz, types|
        uniform(1, %w[abs neg], ftz, types)
        uniform(2, %w[min max], ftz, [nil, "NaN"], [nil, "xorsign.abs"], types)
      end
    end

    # Results within a hair of the smallest normal number, where `.ftz` must decide as the hardware does.
    def underflows
      near = "and.b%<bits>d t, a, 7; sub.u%<bits>d t, %<one>d, t; and.b%<bits>d u, b, 3; add.u%<bits>d u, u, %<least>d;"
      single = format(near, bits: 32, one: 0x3f80_0000, least: 0x80_0000)
      spell(%w[mul fma], ROUNDINGS, FTZ, "f32") do |name, operation|
        code("#{single} #{name} d, t, u#{", 0f00000000" if operation == "fma"}", *["b32"] * 3)
      end
      code("#{format(near, bits: 16, one: 0x3c00, least: 0x400)} mul.ftz.f16 d, t, u", *["b16"] * 3)
      spell("cvt", ROUNDINGS, FTZ, "f32.f64") do |name|
        code("and.b64 a, a, 0x3fffffff; sub.u64 a, 0x3810000000000000, a; #{name} d, a", "b32", "b64")
      end
    end

    # NaNs of either sign, quiet and signalling, with any payload.
    def nans
      Operands::FORMATS.each do |type, (exponent, fraction)|
        bits = "b#{Operands.bits(type)}"
        nan = "or.#{bits} a, a, #{(((1 << exponent) - 1) << fraction) + 1};"
        spell(%w[abs neg cvt.rni.%s], type) { |name| code("#{nan} #{name.sub("%s", type)} d, a", type, bits) }
        spell(%w[add.rn sub.rn mul.rn min max], type) do |name|
          ["a, b", "b, a"].each { |pair| code("#{nan} and.#{bits} b, b, 0x3fff; #{name} d, #{pair}", type, bits, bits) }
        end
        (Operands::FORMATS.keys - [type]).each do |to|
          rounding = Operands.bits(to) > Operands.bits(type) ? "" : "rn."
          code("#{nan} cvt.#{rounding}#{to}.#{type} d, a", to, bits)
        end
      end
    end

    # The bounds are those of the PTX ISA, and half a unit in the last place for the CPU device's own rounding.
    def approximations
      ulp = 2.0**-23
      uniform(2, "div", %w[approx full], FTZ, "f32", bound: [2.5 * ulp, 2.0**-148])
      uniform(1, %w[rcp sqrt rsqrt], "approx", FTZ, "f32", bound: [1.6 * ulp, 2.0**-149])
      uniform(1, "ex2.approx", FTZ, "f32", bound: [2.5 * ulp, 2.0**-148])
      uniform(1, "lg2.approx", FTZ, "f32", bound: [2.5 * ulp, 2.0**-22])
      uniform(1, %w[sin cos], "approx", FTZ, "f32", bound: [0, 2.0**-20.5, 2 * Math::PI])
      uniform(1, %w[sin cos], "approx", FTZ, "f32", bound: [0, 2.0**-14.7, 100 * Math::PI])
      uniform(1, "tanh.approx", "f32", bound: [2.0**-11, 0])
      uniform(1, %w[rcp rsqrt], "approx.ftz", "f64", bound: [2.0**-19, 0])
      uniform(1, "rsqrt.approx", "f64", bound: [2.0**-51, 0])
      uniform(1, "ex2.approx", HALVES, bound: [2.0**-9.3, 2.0**-24])
      uniform(1, "tanh.approx", HALVES, bound: [0, 2.0**-10.4])
      uniform(1, "ex2.approx.ftz", BRAINS, bound: [2.0**-6.4, 0])
      uniform(1, "tanh.approx", BRAINS, bound: [0, 2.0**-7.4])
    end

    def comparisons
      [[%w[eq ne], nil, BITS], [RELATIONS, nil, INTEGERS], [%w[lo ls hi hs], nil, INTEGERS - SIGNED],
       [FLOAT_RELATIONS, FTZ, %w[f32 f16]], [FLOAT_RELATIONS, nil, %w[f64 bf16]]].each do |relations, ftz, types|
        spell("setp", relations, ftz, types) { |name, *, type| plain(name, "pred", type, type) }
      end
      spell("setp", %w[lt neu], %w[and or xor], %w[f32 f64 f16x2 bf16x2]) do |name, *, type|
        ["d|p, a, b, c", "p|d, a, b, !c"].each { |operands| code("#{name} #{operands}", "pred", type, type, "pred") }
      end
      code("mov.pred d, c; @d setp.lt.s32 d|p, a, b; @!c mov.pred p, 0; mov.pred d, p", "pred", "s32", "s32", "pred")
      sets
      selections
    end

    def sets
      [[%w[u32 s32 f32 f16], BITS + INTEGERS + %w[f32 f64]], [%w[f16 u16 s16 u32 s32], "f16"],
       [%w[f16x2 u32 s32], "f16x2"], [%w[u16 s16 u32 s32], "bf16"],
       [%w[bf16x2 u32 s32], "bf16x2"]].each do |results, types|
        spell("set.ne", results, types) { |name, _, result, type| plain(name, result, type, type) }
      end
      spell("set", %w[ge ltu], %w[and or xor], FTZ, %w[u32 f32], "f32") do |name|
        plain(name, "b32", "f32", "f32", "pred")
      end
    end

    def selections
      (BITS + INTEGERS + %w[f32 f64]).each do |type|
        plain("selp.#{type}", type, type, type, "pred")
        plain("slct.#{type}.s32", type, type, type, "s32")
        spell("slct", FTZ, type, "f32") { |name| plain(name, type, type, type, "f32") }
      end
    end

    def integer_conversions
      all = %w[u8 s8] + INTEGERS
      range = ->(type) { (1 << type[1..].to_i).then { |size| type[0] == "s" ? (-size / 2...size / 2) : (0...size) } }
      spell("cvt", SAT, all, all) do |name, _, sat, to, from|
        plain(name, to, from) unless sat && range[to].cover?(range[from])
      end
      spell("cvt", ROUNDINGS, %w[f16 f32 f64], all) { |name, *, to, from| plain(name, to, from) }
      spell("cvt", ROUNDINGS, "bf16", INTEGERS) { |name, *, to, from| plain(name, to, from) }
      spell("cvt.rn.sat", %w[f16 f32 f64], "s32") { |name, _, to| plain(name, to, "s32") }
      spell("cvt", TO_INTEGER, all, %w[f16 f32 f64]) { |name, *, to, from| plain(name, to, from) }
      spell("cvt", TO_INTEGER, INTEGERS, "bf16") { |name, *, to, from| plain(name, to, from) }
      spell("cvt", TO_INTEGER, %w[ftz sat], %w[u8 s32 u64], "f32") { |name, *, to, from| plain(name, to, from) }
      spell("cvt.pack.sat", %w[u16 s16], "s32") { |name| plain(name, "b32", "s32", "s32") }
      spell("cvt.pack.sat", %w[u8 s8 u4 s4 u2 s2], "s32.b32") { |name| plain(name, "b32", "s32", "s32", "b32") }
    end

    def float_conversions
      [[ROUNDINGS, FTZ, SAT, "f16", "f32"], [ROUNDINGS, FTZ, SAT, "f32", "f64"], [ROUNDINGS, SAT, "f16", "f64"],
       [ROUNDINGS, "bf16", %w[f32 f64]], [FTZ, SAT, "f32", "f16"], [FTZ, SAT, "f64", "f32"], [SAT, "f64", "f16"],
       [%w[f32 f64], "bf16"], [[nil, *TO_INTEGER], FTZ, SAT, "f32", "f32"], [[nil, *TO_INTEGER], SAT, "f64", "f64"],
       [TO_INTEGER, SAT, "f16", "f16"], [TO_INTEGER, "bf16", "bf16"], %w[rn f16 bf16], %w[rn bf16 f16],
       [%w[rn rz], %w[relu satfinite relu.satfinite], %w[f16 bf16], "f32"],
       [%w[rna rna.satfinite rn rz rn.relu rz.relu], "tf32", "f32"]].each do |parts|
        spell("cvt", *parts) { |name, *, to, from| plain(name, to, from) }
      end
      spell("cvt", %w[rn rz], RELU, [nil, "satfinite"], %w[f16x2 bf16x2], "f32") do |name, *, to, _|
        plain(name, to, "f32", "f32")
      end
    end

    def minifloats
      spell("cvt.rn.satfinite", RELU, %w[e4m3x2 e5m2x2]) do |name, *, type|
        plain("#{name}.f32", "b16", "f32", "f32")
        plain("#{name}.f16x2", "b16", "f16x2")
        plain("#{name.sub("satfinite.", "").delete_suffix(type)}f16x2.#{type}", "f16x2", "b16")
      end
    end

    def vector_atomics
      narrow = %w[add.noftz min.noftz max.noftz].product(%w[v2 v4], HALVES + BRAINS)
      [%w[add v2 f32], %w[add v4 f32], %w[add.noftz v8 f16], *narrow].each do |operation, vector, type|
        count = vector[1].to_i
        bits = "b#{Operands.bits(type)}"
        start = "st.global.#{bits} [g], a; st.global.#{bits} [g+#{(count - 1) * Operands.bits(type) / 8}], b"
        form = "global.#{operation}.#{vector}.#{type}"
        values = "{#{["c", *["e"] * (count - 1)].join(", ")}}"
        code("#{start}; red.#{form} [g], #{values}; ld.global.#{bits} d, [g]", *[type] * 5)
        olds = Array.new(count) { "old#{_1}" }
        code(".reg .#{bits} old<8>; #{start}; atom.#{form} {#{olds.join(", ")}}, [g], #{values}; " \
             "ld.global.#{bits} t, [g+#{(count - 1) * Operands.bits(type) / 8}]; xor.#{bits} d, t, #{olds.last}",
             *[type] * 5)
      end
    end

    def copies
      start = "st.global.v2.b64 [g], {a, b}; st.shared.v2.b64 [s], {b, a}; membar.gl; and.b32 word, c, 3"
      finish = "ld.shared.v2.b64 {t, u}, [s]; mad.lo.u64 d, t, 3, u"
      [["ca", 4], ["ca", 8], ["ca", 16], ["cg", 16]].product(["", ", word", ", 0", ", e"]) do |(cache, bytes), given|
        ["cp.async.wait_all", "cp.async.commit_group; cp.async.commit_group; cp.async.wait_group 1"].each do |wait|
          code("#{start}; cp.async.#{cache}.shared.global [s], [g], #{bytes}#{given}; #{wait}; #{finish}",
               "b64", "b64", "b64", "b32", "pred")
        end
      end
    end

    def memory
      { "global" => "g", "shared" => "s", "local" => "l" }.each do |space, at|
        (%w[b8 u8 s8] + BITS + INTEGERS).each do |type|
          code("st.#{space}.b64 [#{at}], a; ld.#{space}.#{type} d, [#{at}]", "b64", "b64")
          code("st.#{space}.b64 [#{at}], a; cvta.#{space}.u64 generic, #{at}; st.#{type} [generic], b; " \
               "ld.b64 d, [generic]", *["b64"] * 3)
        end
        %w[b16 b32 f32].each do |type|
          code("st.#{space}.v4.#{type} [#{at}], {a, b, c, e}; ld.#{space}.v4.#{type} {t, u, d, _}, [#{at}]",
               *[type] * 5)
        end
        code("st.#{space}.v2.f64 [#{at}], {a, b}; ld.#{space}.v2.b64 {t, d}, [#{at}]", *["f64"] * 3)
        %w[global shared local const].each do |test|
          code("cvta.#{space}.u64 generic, #{at}; isspacep.#{test} d, generic", "pred")
        end
      end
    end

    def atomics
      [[%w[and or xor exch], %w[b32 b64]], ["cas", BITS], ["add", %w[u32 s32 u64 f32 f64]], [%w[inc dec], "u32"],
       [%w[min max], %w[u32 s32 u64 s64]], ["add.noftz", HALVES + BRAINS]].each do |operations, types|
        spell(%w[global shared], operations, types) do |name, space, operation, type|
          at = "[#{space[0]}]"
          start = "st.volatile.#{space}.b#{Operands.bits(type)} #{at}, a;"
          finish = "ld.volatile.#{space}.b#{Operands.bits(type)} d, #{at}"
          atom = "#{start} atom.#{name} d, #{at}, b#{", c" if operation == "cas"}"
          [atom, "#{atom}; #{finish}"].each { |text| code(text, *[type] * 4) }
          code("#{start} red.#{name} #{at}, b; #{finish}", *[type] * 3) unless %w[cas exch].include?(operation)
        end
      end
    end

    def warps
      spell("shfl.sync", %w[up down bfly idx], "b32") do |name|
        code("#{name} d, a, b, c, -1", "b32", "b32", "count", "b32")
        code("#{name} t|p, a, b, c, -1; selp.b32 d, 1, 0, p", "b32", "b32", "count", "b32")
      end
      # Over the whole warp, and over each quarter of it.
      ["mov.b32 word, -1;", "mov.u32 word, %laneid; and.b32 word, word, 24; shl.b32 word, 255, word;"].each do |members|
        spell("vote.sync", %w[all.pred any.pred uni.pred ballot.b32]) do |name|
          %w[b !b].each { |vote| code("#{members} #{name} d, #{vote}, word", name[/\w+\z/], "pred", "pred") }
        end
        spell("match", %w[any all], "sync", %w[b32 b64]) do |name, *, type|
          code("#{members} #{name} d, b, word", "b32", type, type)
        end
        code("#{members} match.all.sync.b32 t|p, b, word; selp.b32 d, 1, 0, p", "b32", "b32", "b32")
        spell("redux.sync", %w[add.u32 add.s32 min.u32 min.s32 max.u32 max.s32 and.b32 or.b32 xor.b32]) do |name|
          code("#{members} #{name} d, a, word", "b32", "b32")
        end
      end
      code("elect.sync d|p, -1; @p add.u32 d, d, 100", "b32")
      spell("bar.red", %w[popc.u32 and.pred or.pred]) { |name| code("#{name} d, 1, a", name[/\w+\z/], "pred") }
      %w[laneid lanemask_eq lanemask_lt lanemask_le lanemask_gt lanemask_ge tid.y ntid.x ctaid.x nctaid.x
         dynamic_smem_size].each { |name| code("mov.u32 d, %#{name}", "b32") }
    end

    def video(name, operands) = code("#{name} #{operands}", *["b32"] * 4)

    def scalar_video
      { %w[vadd vsub vabsdiff vmin vmax] => [WORDS, WORDS, WORDS, SAT],
        "vshl" => [WORDS, WORDS, "u32", %w[clamp wrap]], "vshr" => [WORDS, WORDS, "u32", SAT, %w[clamp wrap]],
        "vset" => [WORDS, WORDS, RELATIONS] }.each do |operations, parts|
        spell(operations, *parts) do |name|
          video(name, "d, a, b")
          %w[add min max].each { |second| video("#{name}.#{second}", "d, a.h0, b.b1, c") }
          next if name.match?(/vshr.*sat/)

          ["d.h1, a.b2, b.h0, c", "d.b1, a.h1, b.b3, c", "d.h0, a, b, c"].each { |operands| video(name, operands) }
        end
      end
      spell("vmad", WORDS, WORDS, WORDS, SAT, [nil, "shr7", "shr15"]) do |name|
        ["d, a, b, c", "d, -a.h0, b.b1, c", "d, a.b3, b.h1, -c"].each { |operands| video(name, operands) }
      end
      spell("vmad", WORDS, WORDS, WORDS, "po") { |name| video(name, "d, a, b.h0, c") }
    end

    def packed_video
      { 2 => "d.h1, a.h03, b.h21, c", 4 => "d.b310, a.b7025, b.b1463, c" }.each do |count, selected|
        { %w[vadd vsub vavrg vabsdiff vmin vmax] => [WORDS, WORDS, WORDS, [nil, "sat", "add"]],
          %w[vset] => [WORDS, WORDS, RELATIONS, [nil, "add"]] }.each do |operations, parts|
          spell(operations.map { |operation| "#{operation}#{count}" }, *parts) do |name|
            ["d, a, b, c", selected].each { |operands| video(name, operands) }
          end
        end
      end
    end
  end
end
