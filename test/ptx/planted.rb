# frozen_string_literal: true

require "rubycu"

# The kernels of planted.cu, each of which has one bug.
module Planted
  SOURCE = File.expand_path("../fixtures/ptx/planted.cu", __dir__)
  NAMES = File.read(SOURCE).scan(/^KERNEL\((\w+)\)/).flatten.freeze

  module_function

  def compile(fixed:, options: []) = SGC::CU::CUModule.compile_file(SOURCE, defines: { FIXED: fixed ? 1 : 0 }, options:)

  def run(compiled, name)
    arrays = SGC::CU::DeviceArray
    zeros = Array.new(2) { arrays.from([0] * 128, dtype: :int32) }
    given = [arrays.from([*1..128], dtype: :int32), zeros[0], arrays.empty(128, dtype: :int32), zeros[1][0...100]]
    compiled.function(name).call(*given, 100, grid: 2, block: 64)
    SGC::CU::CUContext.synchronize
  end

  # The lines that the report of a bug must give.
  def lines(name)
    File.foreach(SOURCE).with_index(1).filter_map { |text, line| line if text.end_with?("// #{name}\n") }
  end
end
