# frozen_string_literal: true

require "test_helper"
require "sgc/cu"

# The kernels of fixtures/cpu_device, in this process or in a fresh one.
module CpuDeviceHelper
  include SGC::CU
  include SGC::CU::Error

  SOURCE = File.join(TestHelper::ROOT, "test", "fixtures", "cpu_device", "kernels.cu")
  # Turns of a loop that outlast a launch, and several queries, on the CPU device.
  LONG = 300_000

  PRELUDE = <<~RUBY.freeze
    require "sgc/cu"
    require "timeout"
    include SGC::CU
    def kernel(name) = CUModule.compile_file(#{SOURCE.dump}).function(name)
    def cell(value = 0) = CUDevice.malloc(4).tap { CUMemory.transfer(from: [value].pack("l"), to: _1) }
    def read(cell) = Int32Buffer.new(1).tap { CUMemory.memcpy_dtoh(_1, cell, 4) }[0]
    def status
      yield
      0
    rescue CUStandardError => e
      e.status
    end
  RUBY

  def self.kernels = @kernels ||= CUModule.compile_file(SOURCE)

  def kernel(name) = CpuDeviceHelper.kernels.function(name)
  def launch(name, *args, **options) = kernel(name).call(*args, grid: 1, block: 1, **options)
  def cell = Int32Buffer.new(1, page_locked: true)
  def device = CUDevice.get(0)

  def status_of(&) = assert_raises(CUStandardError, &).status

  # What a program prints, line by line, on CPU devices that are set up by these variables.
  def on_cpu(program, **variables)
    env = variables.to_h { |name, value| ["SGC_CPU_#{name.upcase}", value.to_s] }.merge("SGC_DEVICE" => "cpu")
    in_process(PRELUDE + program, env:).lines(chomp: true)
  end
end
