# frozen_string_literal: true

require "test_helper"
require "rubycu"

# What the tests of textures, clusters, graphs and tensor cores share.
module CudaHelper
  include SGC::CU

  def self.compiled = @compiled ||= {}

  def kernel(file, name, **options)
    (CudaHelper.compiled[[file, options]] ||= CUModule.compile_file(fixture("cuda", file), **options)).function(name)
  end

  def needs_capability(major)
    skip "needs compute capability #{major}.0" if gpu? && CUDevice.get(0).compute_capability.fetch(:major) < major
  end

  def floats(*shape) = DeviceArray.from(Array.new(shape.reduce(:*)) { rng.rand(-99..99) }, dtype: :float32, shape:)
  def ints(*shape) = floats(*shape).cast(:int32).evaluate
  def zeros(*shape, dtype: :float32) = DeviceArray.zeros(*shape, dtype:)

  # The CPU device's report of what the block's kernels do.
  def assert_reported(*patterns)
    cpu_only "a GPU does not find this bug"
    assert_raises_with(CUStandardError, *patterns) do
      yield
      CUContext.synchronize
    end
  end
end
