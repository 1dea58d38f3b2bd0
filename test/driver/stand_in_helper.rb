# frozen_string_literal: true

require "test_helper"
require "fileutils"

# Runs the NVIDIA back end over a stand-in libcuda, built from a file of fixtures/driver.
module StandInHelper
  # The folder of the library, which is built once.
  def self.folder(source)
    (@folders ||= {})[source] ||= Dir.mktmpdir.tap do |folder|
      Minitest.after_run { FileUtils.rm_rf(folder) }
      path = File.join(TestHelper::ROOT, "test", "fixtures", "driver", source)
      system("cc", "-shared", "-fPIC", "-o", File.join(folder, "libcuda.so.1"), path, exception: true)
    end
  end

  def stand_in_env(source, env) = { "LD_LIBRARY_PATH" => StandInHelper.folder(source), "SGC_DEVICE" => nil, **env }

  # What a program prints, line by line. In it, `attempt` prints the class and the message of an error.
  def over_stand_in(source, program, env = {})
    in_process(<<~RUBY, env: stand_in_env(source, env)).lines(chomp: true)
      require "rubycu"
      include SGC::CU
      $stdout.sync = true
      def attempt = (yield rescue puts $!.class.name[/\\w+\\z/], $!.message)
      #{program}
    RUBY
  end
end
