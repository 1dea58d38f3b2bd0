# frozen_string_literal: true

require_relative "core_helper"

class StructTest < Minitest::Test
  include CoreHelper

  C_TYPES = { int8: "signed char", uint16: "unsigned short", int32: "int", int64: "long long", float32: "float",
              float64: "double", bool: "bool", pointer: "void*", float2: "float2", float3: "float3", float4: "float4",
              uchar4: "uchar4", double2: "double2" }.freeze
  Inner = CUStruct.define(flag: :bool, scale: :float64)
  Outer = CUStruct.define(tag: :int8, inner: Inner, weights: [:float32, 3], data: :pointer)

  def apply
    compile(<<~CUDA, "apply")
      struct Inner { bool flag; double scale; };
      struct Outer { signed char tag; Inner inner; float weights[3]; int* data; };
      __global__ void apply(Outer o) { if (o.inner.flag) o.data[threadIdx.x] = o.tag + o.inner.scale * o.weights[threadIdx.x]; }
    CUDA
  end

  def test_random_layouts_agree_with_the_compiler
    structs = Array.new(12) do
      Array.new(rng.rand(1..6)) { |i| [:"f#{i}", [C_TYPES.keys.sample(random: rng), rng.rand(1..3)]] }.to_h
    end
    source = structs.each_with_index.map do |fields, i|
      "struct S#{i} { #{fields.map { |name, (type, count)| "#{C_TYPES[type]} #{name}[#{count}];" }.join} };"
    end
    facts = structs.each_with_index.flat_map do |fields, i|
      ["sizeof(S#{i})", "alignof(S#{i})", *fields.keys.map { "(size_t)&((S#{i}*)0)->#{_1}" }]
    end
    out = DeviceArray.zeros(facts.size, dtype: :int32)
    body = facts.map { "*out++ = #{_1};" }.join
    compile("#{source.join}\n__global__ void facts(int* out) { #{body} }", "facts").call(out, block: 1)
    types = structs.map { CUStruct.define(**_1) }
    ours = types.flat_map { |type| [type.bytesize, type.alignment, *type.members.map { type.offset_of(_1) }] }
    assert_equal out.to_a, ours
  end

  def test_nested_fields_and_pointers_reach_the_kernel
    data = ints([0, 0, 0])
    apply.call(Outer.new(tag: -5, inner: { flag: true, scale: 2 }, weights: [1, 2, 3], data:), block: 3)
    assert_equal [-3, -1, 1], data.to_a
  end

  def test_a_freed_pointer_field_raises
    value = Outer.new(data: ints([1]).tap(&:free))
    assert_raises_with(CUStandardError, /freed/) { apply.call(value, block: 1) }
  end

  def test_a_layout_that_differs_from_the_kernels_is_refused
    assert_raises_with(ArgumentError, /Outer o/, /48 bytes/, /16/) { apply.call(Inner.new, block: 1) }
    assert_raises_with(TypeError, /aligned to 8/) { apply.call(CUStruct.define(all: [:int32, 12]).new, block: 1) }
  end

  def test_values_are_checked_and_round_trip
    value = Outer.new(tag: 7, weights: [0.5, 1, 2])
    value.inner.scale = 1.25
    assert_equal [7, 0, 1.25, 0.5, 1, 2, 0].pack("cx7cx7df3x4Q"), value.to_binary
    assert_equal value, Outer.from_binary(value.to_binary)
    assert_raises_with(RangeError, /field tag/) { value.tag = 128 }
    assert_raises_with(ArgumentError, /no field :colour/) { Outer.new(colour: 1) }
    assert_raises(ArgumentError) { value.weights = [1] }
    assert_raises(ArgumentError) { CUStruct.define(x: :float128) }
    assert_equal [32, 32], Inner.aligned(32).then { [_1.bytesize, _1.alignment] }
  end
end
