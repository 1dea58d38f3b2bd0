# frozen_string_literal: true

require "test_helper"

# The oldest NVRTC that is supported writes different PTX from the newest. A process loads only one, so it gets a child.
class PtxNvrtc12Test < Minitest::Test
  def test_kernels_and_faults_compiled_by_the_oldest_nvrtc
    folder = ENV.fetch("NVRTC_12_0") { skip "set NVRTC_12_0 to the folder of NVRTC 12.0" }
    program = <<~RUBY
      $LOAD_PATH << #{File.join(ROOT, "test").dump}
      %w[kernels faults].each { |name| require "ptx/\#{name}_test" }
    RUBY
    assert_match(/[1-9]\d* runs, .* 0 failures, 0 errors/, in_process(program, env: { "SGC_NVRTC" => folder }))
  end
end
