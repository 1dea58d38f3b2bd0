# frozen_string_literal: true

require "test_helper"

# Runs each page's Ruby blocks as one program. A line that ends in `# => value` must give that value, and one that ends
# in `# prints "text"` must print it.
class ExamplesTest < Minitest::Test
  CHECK = <<~'RUBY'
    $checked = 0
    def check(actual, expected)
      abort "expected #{expected.inspect}, got #{actual.inspect} at #{caller(1, 1).first}" unless actual == expected
      $checked += 1
    end
    def printed
      require "stringio"
      $stdout = StringIO.new
      yield
      $stdout.string
    ensure
      $stdout = STDOUT
    end
    at_exit { print "checked #{$checked}" }
  RUBY

  # The application that Madison's pages take for granted.
  RAILS = <<~RUBY
    $VERBOSE = nil
    require "active_job"
    require "active_record"
    ActiveJob::Base.queue_adapter = :inline
    ActiveJob::Base.logger = Logger.new(nil)
    ActiveRecord::Base.establish_connection(adapter: "sqlite3", database: ":memory:")
    ActiveRecord::Base.connection.create_table(:customers) { _1.string(:name, :city) && _1.integer(:account_id) }
    Dir.mkdir("storage")
  RUBY

  # A stand-in for the sentence encoder, whose model is not in the checkout.
  ENCODER = <<~RUBY
    lines = %w[up down]
    encoder = Object.new
    def encoder.embed(texts) = texts.map { [_1.size, 0, 1] }
  RUBY

  TESTED_ELSEWHERE = {
    "test/array/examples_test.rb" => %w[arrays array-reference numo science],
    "test/docs/cpu_device_test.rb" => %w[cpu-device finding-bugs tuning]
  }.values.flatten.freeze

  BLOCK = /^ *```ruby\n(.*?)^ *```/m

  Dir.glob(["*.md", "docs/**/*.md"], base: ROOT).each do |page|
    topic = File.basename(page, ".md").downcase
    code = File.read(File.join(ROOT, page), encoding: "UTF-8").scan(BLOCK).join
    next if code.empty? || TESTED_ELSEWHERE.include?(topic)

    define_method(:"test_#{topic.tr("-", "_")}") do
      case topic
      when "installing" then check_syntax(code) # It is a line of a Gemfile.
      when "hardware-features" then check_with_clusters(code)
      when "madison-batch" then check_in_rails(code)
      when "madison-index" then check_in_rails(code, ENCODER)
      else check_examples(code)
      end
    end
  end

  private

  def check_syntax(code)
    _, err, status = run_ruby("-c", "-e", code)
    assert_predicate status, :success?, err
  end

  def check_with_clusters(code)
    require "rubycu"
    skip "clusters need compute capability 9.0" if gpu? && SGC::CU::CUDevice.get(0).compute_capability[:major] < 9

    check_examples(code)
  end

  def check_in_rails(code, preamble = "")
    has_rails = run_ruby("-ractive_job", "-ractive_record", "-rsqlite3", "-e", "").last.success?
    skip "needs Active Job, Active Record and SQLite, which bin/setup installs for Debian's Ruby" unless has_rails

    Dir.mktmpdir { check_examples(code, "#{RAILS}#{preamble}", folder: _1) }
  end

  def check_examples(code, preamble = "", folder: ROOT)
    program = code.gsub(/^(.+?) # => (.+)$/, 'check((\1), \2)')
                  .gsub(/^(.+?) # prints (.+)$/, 'check(printed { \1 }, \2)')
    output = in_process("# encoding: UTF-8\n#{CHECK}Dir.chdir(#{folder.dump})\n#{preamble}#{program}")
    assert_match(/checked #{code.scan(/# (?:=>|prints)/).size}\z/, output)
  end
end
