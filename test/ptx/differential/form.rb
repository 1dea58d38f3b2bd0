# frozen_string_literal: true

require_relative "operands"

module Differential
  # PTX that computes `d` from the operands `a`, `b`, `c` and `e`. It may use `t` and `u`, which are like `d`; the
  # predicates `p` and `q`; and 16 bytes at each of `[g]`, `[s]` and `[l]`, in global, shared and local memory.
  # An approximate form has a `bound`: its relative and absolute error, and the largest operand that they hold for.
  Form = Struct.new(:code, :result, :sources, :bound) do
    def to_ptx(index)
      loads = sources.each_with_index.map do |type, position|
        load("abce"[position], type, Operands.offset(type, position))
      end
      store = "st.global.#{register(result == "pred" ? "b32" : result)} [out+#{index * Operands::CASES * 8}]"
      finish = result == "pred" ? "selp.b32 word, 1, 0, d; #{store}, word;" : "#{store}, d;"
      "{ .reg .#{register(result)} d, t, u; #{loads.join(" ")}\n  #{code};\n  #{finish} }\n"
    end

    def operands(index) = sources.each_with_index.map { |type, position| Operands.at(type, position, index) }

    private

    def register(type) = type == "pred" ? type : "b#{Operands.bits(type)}"

    def load(name, type, offset)
      unless type == "pred"
        return ".reg .#{register(type)} #{name}; ld.global.#{register(type)} #{name}, [in+#{offset}];"
      end

      ".reg .pred #{name}; ld.global.b32 word, [in+#{offset}]; and.b32 word, word, 1; setp.ne.b32 #{name}, word, 0;"
    end
  end

  # A kernel that runs forms, with a thread for each case.
  def self.kernel(forms)
    <<~PTX
      .version 8.2
      .target sm_90
      .address_size 64
      .global .align 16 .b8 global_bytes[#{Operands::CASES * 16}];
      .visible .entry forms(.param .u64 operands, .param .u64 results) {
      .shared .align 16 .b8 shared_bytes[#{Operands::CASES * 16}];
      .local .align 16 .b8 local_bytes[16];
      .reg .b64 in, out, thread, g, s, l, generic; .reg .b32 word; .reg .pred p, q;
      ld.param.u64 in, [operands]; cvta.to.global.u64 in, in; ld.param.u64 out, [results]; cvta.to.global.u64 out, out;
      .reg .b32 block, size; mov.u32 word, %tid.x; mov.u32 block, %ctaid.x; mov.u32 size, %ntid.x;
      mad.lo.u32 word, block, size, word; cvt.u64.u32 thread, word;
      mad.lo.u64 in, thread, 8, in; mad.lo.u64 out, thread, 8, out;
      mov.u64 g, global_bytes; mad.lo.u64 g, thread, 16, g; mov.u64 s, shared_bytes; mad.lo.u64 s, thread, 16, s;
      mov.u64 l, local_bytes;
      #{forms.each_with_index.map { |form, index| form.to_ptx(index) }.join}ret;
      }
    PTX
  end
end
