# frozen_string_literal: true

require "test_helper"

# Runs each page's Ruby blocks as one program. A line that ends in `# => value` must give that value.
class ExamplesTest < Minitest::Test
  CHECK = <<~'RUBY'
    $checked = 0
    def check(actual, expected)
      abort "expected #{expected.inspect}, got #{actual.inspect} at #{caller(1, 1).first}" unless actual == expected
      $checked += 1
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

  %w[README.md docs/guide.md docs/ruby-kernels.md docs/madison.md docs/madison-link.md].each do |page|
    define_method(:"test_#{File.basename(page, ".md").downcase}") { check_page(page) }
  end

  def test_hardware_features
    require "rubycu"
    skip "clusters need compute capability 9.0" if gpu? && SGC::CU::CUDevice.get(0).compute_capability[:major] < 9

    check_page("docs/hardware-features.md")
  end

  %w[index batch].each do |topic|
    define_method(:"test_madison_#{topic}") do
      has_rails = run_ruby("-ractive_job", "-ractive_record", "-rsqlite3", "-e", "").last.success?
      skip "needs Active Job, Active Record and SQLite, which bin/setup installs for Debian's Ruby" unless has_rails

      Dir.mktmpdir { check_page("docs/madison-#{topic}.md", "Dir.chdir(#{_1.dump})\n#{RAILS}") }
    end
  end

  private

  def check_page(page, preamble = "")
    code = File.read(File.join(ROOT, page), encoding: "UTF-8").scan(/^```ruby\n(.*?)^```/m).join
    program = code.gsub(/^(.+?) # => (.+)$/) { "check((#{Regexp.last_match(1)}), #{Regexp.last_match(2)})" }
    assert_match(/checked #{code.scan("# =>").size}\z/, in_process("# encoding: UTF-8\n#{CHECK}#{preamble}#{program}"))
  end
end
