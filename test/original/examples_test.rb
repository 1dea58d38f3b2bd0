# frozen_string_literal: true

require "test_helper"
require "rubycu"

class OriginalExamplesTest < Minitest::Test
  SUMS = "2991.0\n2994.0\n2997.0\n"

  %w[today driver_2010 driver_0.1 runtime_2010 runtime_0.1].each do |style|
    define_method(:"test_device_query_#{style}") do
      device = SGC::CU::CUDevice.get(0)

      assert_includes run_example(style, "device_query.rb"), <<~TEXT
        Device 0: #{device.name}
          compute capability: #{device.attribute(75)}.#{device.attribute(76)}
          memory: #{device.total_mem / (2**20)} MiB
          multiprocessors: #{device.attribute(16)}
          threads per block: 1024
      TEXT
    end

    define_method(:"test_vector_add_#{style}") { assert_equal SUMS, run_example(style, "vector_add.rb") }
  end

  def test_the_runtime_examples_take_a_shared_library
    %w[runtime_2010 runtime_0.1].each do |style|
      assert_equal SUMS, run_example(style, "vector_add.rb", fixture("images", "libvadd.so"))
    end
  end

  private

  def run_example(style, file, *args)
    out, err, status = run_ruby(File.join(ROOT, "examples", style, file), *args)

    assert_equal ["", true], [err, status.success?]
    out
  end
end
