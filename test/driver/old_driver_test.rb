# frozen_string_literal: true

require_relative "stand_in_helper"

# The NVIDIA backend over a stand-in library, for drivers that no test machine has.
class OldDriverTest < Minitest::Test
  include StandInHelper

  def with_old_driver(program, env = {})
    add = "def add = CUModule.new.load(#{fixture("images", "vadd.ptx").dump}).function('vadd_int')"
    over_stand_in("old_driver.c", "#{add}\n#{program}", env)
  end

  def test_missing_symbols_cost_only_their_feature
    error, message, launch = with_old_driver(<<~RUBY)
      x = DeviceArray.empty(4, dtype: :int32)
      attempt { CUGraph.capture { add.call(x, x, x, 4, threads: 4) } }
      add.call(x, nil, x, 4, threads: 4)
    RUBY
    assert_equal "CUStandardError", error
    assert_match(/has no cuStreamBeginCapture.*update/, message)
    assert_equal [2 << 24, 0, 2 << 24, 4].pack("Q3l").unpack1("H*"), launch
  end

  def test_a_status_from_a_newer_driver_is_an_ordinary_error
    _, error, message = with_old_driver("attempt { add.call(nil, nil, nil, 0, threads: 1) }", "LAUNCH_STATUS" => "4321")
    assert_equal "CUStandardError", error
    assert_match(/cuLaunchKernel.*4321/, message)
  end

  def test_a_driver_that_fails_to_start_is_not_replaced_by_the_cpu
    error, message = with_old_driver("attempt { p SGC.gpu? }", "INIT_STATUS" => "999")
    assert_equal "CUUnknownError", error
    assert_match(/did not start.*nvidia-smi/, message)
  end
end
