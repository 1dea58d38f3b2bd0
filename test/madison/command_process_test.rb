# frozen_string_literal: true

require_relative "command_helper"
require "pty"
require "shellwords"

# The command as a process: terminals, signals, locales, and the walk-throughs in its manual.
class MadisonCommandProcessTest < Minitest::Test
  include CommandHelper

  COMMAND = [RbConfig.ruby, "-w", EXE].freeze

  # Fifty million pairs, so that the command is still writing when it is stopped.
  def endless = file("same.txt", "fox\n" * 10_000)

  def test_a_terminal_gets_a_table_and_a_progress_bar
    shown = +""
    PTY.spawn(*COMMAND, "top", file("a.txt", "red fox\nfox red\n")) do |terminal, _, pid|
      loop { shown << terminal.readpartial(4096) }
    rescue Errno::EIO, EOFError
      assert_predicate Process.wait2(pid).last, :success?
    end

    assert_match(%r{\[[#-]{30}\] \d+%  \d/2\e\[K\r\e\[Kid  text +match_id}, shown.force_encoding("UTF-8"))
    assert_match(/^1   red fox  2 +fox red +1\.0000/, shown)
  end

  def test_a_closed_pipe_ends_it_quietly
    Open3.popen3(*COMMAND, "pairs", endless, "--memory", "8") do |_, out, err, process|
      assert_equal "id,text,match_id,match_text,score\n", out.gets
      out.close

      assert_equal ["", Signal.list["PIPE"]], [err.read, process.value.termsig]
    end
  end

  def test_ctrl_c_ends_it_quietly_and_leaves_no_file
    assert_ends_quietly("out.csv") { interrupt(_1) }
  end

  def test_further_ctrl_cs_are_as_quiet_as_the_first
    assert_ends_quietly("out.csv.gz") { |process| interrupt(process) until process.join(0.0002) }
  end

  # Yields the process once it has begun to write.
  def assert_ends_quietly(name)
    # A background job inherits an ignored SIGINT, and so would the command.
    usual = trap("INT") { raise Interrupt }
    Open3.popen2e(*COMMAND, "pairs", endless, "--memory", "8", "-o", path(name)) do |_, said, process|
      Timeout.timeout(60) do
        sleep 0.02 until Dir.children(@dir).any? { _1 != "same.txt" && File.size?(path(_1)) }
        yield process
      end

      assert_equal ["", Signal.list["INT"]], [said.read, process.value.termsig]
    end
    assert_equal ["same.txt"], Dir.children(@dir)
  ensure
    trap("INT", usual)
  end

  def interrupt(process)
    Process.kill("INT", process.pid)
  rescue Errno::ESRCH
    nil
  end

  def test_a_descriptor_or_a_pipe_is_written_to_and_not_replaced
    input = file("in.txt", "fox\nfox\n")
    expected = output("groups", input)
    log = file("log", "before\n")
    inode = File.stat(log).ino
    %w[/dev/stdout /dev/fd/1 /proc/self/fd/1].each do |name|
      assert system(*COMMAND, "groups", input, "-o", name, out: [log, "a"])
    end

    assert_equal ["before\n#{expected * 3}", inode], [File.read(log), File.stat(log).ino]
    File.mkfifo(path("pipe"))
    reader = Thread.new { File.read(path("pipe")) }
    output("groups", input, "-o", path("pipe"))
    assert_equal [expected, "fifo"], [reader.value, File.ftype(path("pipe"))]
  end

  def test_a_file_that_cannot_grow_is_named_and_left_as_it_was
    input = file("in.txt", Array.new(150) { "fox #{"x" * 200} #{_1}\n" }.join)
    %w[out.csv out.csv.gz out.xlsx].each do |name|
      said, status = Open3.capture2e(*COMMAND, "pairs", input, "-s", "0.01", "-o", file(name, "old"),
                                     rlimit_fsize: 4096)

      assert_equal ["madison: #{path(name)}: File too large\n", 1, "old"],
                   [said, status.exitstatus, File.read(path(name))]
    end
    assert_equal 4, Dir.children(@dir).size
  end

  def test_memory_follows_the_compared_text
    program = 'Madison::CLI.run(ARGV); warn File.read("/proc/self/status")[/Vm(?:HWM|RSS):\s*(\d+)/, 1]'
    peaks = [0, 100_000].map do |padding|
      command = [RbConfig.ruby, "-I#{ROOT}/lib", "-rmadison/cli", "-e", program, "dedupe", "-q", "-c", "name", "-o",
                 File::NULL]
      Open3.popen2e(*command) do |input, said|
        input.puts "name,padding"
        4000.times { input.puts "n#{_1},#{"x" * padding}" }
        input.close
        Integer(said.read) >> 10
      end
    end

    assert_operator peaks.last - peaks.first, :<, 160, "of a file of 381 MiB; Ruby 4.0 lets 80 MiB of garbage gather"
  end

  def test_accents_in_an_ascii_locale
    table = file("thé.csv", "nº,thé\n1,café\n2,café\n")
    out, err, status = Open3.capture3({ "LC_ALL" => "C" }, *COMMAND, "groups", table, "-c", "THÉ", binmode: true)

    assert_equal ["group,id,text\n1,1,café\n1,2,café\n".b, "", 0], [out, err, status.exitstatus]
  end

  def test_redirected_input_is_not_overwritten
    input = file("in.txt", "fox\nfox\n")
    system(*COMMAND, "top", "-o", input, in: input, err: File::NULL)

    assert_equal [2, "fox\nfox\n"], [Process.last_status.exitstatus, File.read(input)]
  end

  def test_the_walk_throughs_in_the_manual
    FileUtils.cp(Dir[File.join(ROOT, "examples", "*.csv")], @dir)
    manual = File.read(File.join(ROOT, "docs", "madison-command.md"), encoding: "UTF-8")
    steps = manual.scan(/^```console\n(.*?)^```/m).join.split(/^\$ /).drop(1).map { _1.split("\n", 2) }

    assert_operator steps.size, :>=, 12
    Dir.chdir(@dir) do
      steps.each do |command, expected|
        assert_equal expected, as_on_a_terminal(*command.shellsplit), command
      end
    end
  end

  def as_on_a_terminal(program, *arguments)
    return File.read(arguments.first, encoding: "UTF-8") if program == "cat"

    both = StringIO.new
    $stdout = $stderr = both
    Madison::CLI.run([*arguments, *(%w[-f table] unless arguments.include?("-o"))])
    both.string.force_encoding("UTF-8")
  ensure
    $stdout = STDOUT
    $stderr = STDERR
  end
end
