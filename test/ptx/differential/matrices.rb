# frozen_string_literal: true

require_relative "program"

module Differential
  # The tensor-core instructions. The kernel of each reads `a`, `b` and `c`, and writes `d`.
  module Matrices
    # For each type of PTX: its bits, and the dtype of its samples.
    TYPES = { "f16" => [16, :float16], "bf16" => [16, :bfloat16], "tf32" => [32, :float32], "f32" => [32, :float32],
              "f64" => [64, :float64], "s8" => [8, :int8], "u8" => [8, :uint8], "s4" => [4, :uint8],
              "u4" => [4, :uint8], "s32" => [32, :int32] }.freeze
    # The order in which products are summed is not specified. These are 2^-21 and 2^-10 of the largest sum of sizes.
    BOUNDS = { "f32" => 66 * (2.0**-21), "f16" => 66 * (2.0**-10) }.freeze

    MMA = [[%w[m16n8k8 m16n8k16], %w[f32.f16.f16.f32 f16.f16.f16.f16 f32.bf16.bf16.f32]],
           [%w[m16n8k4 m16n8k8], %w[f32.tf32.tf32.f32]],
           [%w[m8n8k4 m16n8k4 m16n8k8 m16n8k16], %w[f64.f64.f64.f64]],
           [%w[m8n8k16 m16n8k16 m16n8k32], %w[s32.s8.s8.s32 s32.u8.s8.s32 s32.u8.u8.s32 satfinite.s32.s8.u8.s32]],
           [%w[m8n8k32 m16n8k32 m16n8k64], %w[s32.s4.u4.s32 satfinite.s32.u4.s4.s32]]].freeze
    WIDE = %w[m16n16k16 m32n8k16 m8n32k16].freeze
    # The shapes, and the types of the factors, of `c` and of `d`.
    WMMA = [[WIDE, %w[f16 f32 f32]], [WIDE, %w[f16 f16 f16]], [%w[m16n16k16], %w[f16 f16 f32]],
            [%w[m16n16k16], %w[f16 f32 f16]], [WIDE, %w[bf16 f32 f32]], [%w[m16n16k8], %w[tf32 f32 f32]],
            [WIDE, %w[s8 s32 s32]], [WIDE, %w[u8 s32 s32]], [%w[m8n8k4], %w[f64 f64 f64]]].freeze

    # Those of `a`, of `b`, and of `c` and `d`.
    ORDERS = [%w[row col row], %w[col row col]].freeze

    class << self
      def all = products + fragment_products + fragments + tiles

      private

      def products
        MMA.flat_map { |shapes, types| shapes.product(types) }.map do |shape, types|
          m, n, k = shape.scan(/\d+/).map(&:to_i)
          d, a, b, c = types.split(".").last(4)
          lists = { d: [d, m * n], a: [a, m * k], b: [b, k * n], c: [c, m * n] }
                  .to_h { |role, sizes| [role, registers(role, *sizes)] }
          code = "mma.sync.aligned.#{shape}.row.col.#{types}"
          loads = %i[a b c].map { by_lane("ld", _1, lists[_1]) }
          body = "#{loads.join} #{code} #{lists.values.map { braces(_1) } * ", "};"
          program(code, body + by_lane("st", :d, lists[:d]), [a, b, c, d], 32 * lists[:d].size)
        end
      end

      def fragment_products
        WMMA.flat_map { |shapes, types| shapes.product([types], ORDERS) }.map do |shape, types, orders|
          factor, c, d = types
          kinds = factor == "f16" ? "#{d}.#{c}" : "#{d}.#{factor}.#{factor}.#{c}"
          lists = { d:, a: factor, b: factor, c: }.to_h { |role, type| [role, fragment(role, shape, type)] }
          loads = %i[a b c].zip([factor, factor, c], orders).map { |role, type, order| load(role, shape, type, order) }
          code = "wmma.mma.sync.aligned.#{orders.first(2).join(".")}.#{shape}.#{kinds}"
          store = "wmma.store.d.sync.aligned.#{orders.last}.#{shape}.#{d} [d], #{braces(lists[:d])};"
          elements = shape.scan(/\d+/).first(2).map(&:to_i).reduce(:*)
          body = "#{loads.join} #{code} #{lists.values.map { braces(_1) } * ", "}; #{store}"
          program(code, body, [factor, factor, c, d], elements * TYPES[d][0] / [TYPES[d][0], 32].max)
        end
      end

      # Which lane holds which element.
      def fragments
        roles = WMMA.flat_map { |shapes, (factor, c, _)| shapes.product([[:a, factor], [:b, factor], [:c, c]]) }.uniq
        roles.product(%w[row col]).map do |(shape, (role, type)), order|
          list = fragment(role, shape, type)
          body = load(role, shape, type, order) + by_lane("st", :d, list)
          program("wmma.load.#{role}.#{order}.#{shape}.#{type}", body, [type, type, type, "s32"], 64 * list.size)
        end
      end

      def tiles
        four = registers(:a, "s32", 128)
        row = "mul.lo.u32 offset, lane, 7; and.b32 offset, offset, 31; " \
              "mov.u32 row, tile; mad.lo.u32 row, offset, 16, row;"
        own = "mov.u32 offset, tile; mad.lo.u32 offset, lane, 16, offset;"
        start = "#{by_lane("ld", :a, four)} #{own} st.shared.v4.b32 [offset], #{braces(four)}; bar.warp.sync -1; #{row}"
        moves = [1, 2, 4].product(["", ".trans"]).flat_map do |count, trans|
          form = "sync.aligned.m8n8.x#{count}#{trans}.shared.b16"
          ["ldmatrix.#{form} #{braces(four.first(count))}, [row];",
           "stmatrix.#{form} [row], #{braces(four.last(count))}; bar.warp.sync -1; #{own} " \
           "ld.shared.v4.b32 #{braces(four)}, [offset];"]
        end
        [*moves, "movmatrix.sync.aligned.m8n8.trans.b16 wa0, wa1;"].map do |move|
          program(move.split.first, "#{start} #{move} #{by_lane("st", :d, four)}", ["s32"] * 4, 128)
        end
      end

      def registers(role, type, elements)
        bits = TYPES.fetch(type).first
        Array.new(elements * bits / [bits, 32].max / 32) { "#{bits == 64 ? "x" : "w"}#{role}#{_1}" }
      end

      # Half-precision factors always take eight registers.
      def fragment(role, shape, type)
        m, n, k = shape.scan(/\d+/).map(&:to_i)
        registers(role, type, type == "f16" && %i[a b].include?(role) ? 512 : { a: m * k, b: k * n }.fetch(role, m * n))
      end

      def load(role, shape, type, order)
        list = braces(fragment(role, shape, type))
        "wmma.load.#{role}.sync.aligned.#{order}.#{shape}.#{type} #{list}, [#{role}], 48;"
      end

      def braces(list) = "{#{list.join(", ")}}"

      # Loads or stores the registers, each lane at a place of its own.
      def by_lane(opcode, pointer, list)
        list.each_with_index.map do |register, index|
          bytes = register.start_with?("x") ? 8 : 4
          operands = [register, "[at+#{32 * bytes * index}]"].rotate(opcode == "ld" ? 0 : 1)
          "mad.wide.u32 at, lane, #{bytes}, #{pointer}; #{opcode}.b#{8 * bytes} #{operands.join(", ")};"
        end.join
      end

      # `written` counts the registers that the whole warp stores.
      def program(code, body, types, written)
        run = lambda do
          *inputs, out = types.each_with_index.map { |type, seed| Samples.of(TYPES[type].last, 2048, seed:) }
          kernel = SGC::CU::CUModule.new.load_data(ptx(body)).function("form")
          kernel.call(*inputs, out.fill(0), block: 32)
          out[0...(types.last == "f16" ? 2 * written : written)]
        end
        Program.new(code, BOUNDS[types.last], run)
      end

      def ptx(body)
        <<~PTX
          .version 8.2
          .target sm_90
          .address_size 64
          .visible .entry form(.param .u64 pa, .param .u64 pb, .param .u64 pc, .param .u64 pd) {
          .shared .align 16 .b8 tile[512];
          .reg .b64 a, b, c, d, at, xa<8>, xb<8>, xc<8>, xd<8>;
          .reg .b32 lane, offset, row, wa<8>, wb<8>, wc<8>, wd<8>;
          ld.param.u64 a, [pa]; ld.param.u64 b, [pb]; ld.param.u64 c, [pc]; ld.param.u64 d, [pd]; mov.u32 lane, %laneid;
          #{body}
          }
        PTX
      end
    end
  end
end
