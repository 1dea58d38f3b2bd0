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

  %w[README.md docs/guide.md].each do |page|
    define_method(:"test_#{File.basename(page, ".md").downcase}") do
      code = File.read(File.join(ROOT, page), encoding: "UTF-8").scan(/^```ruby\n(.*?)^```/m).join
      program = code.gsub(/^(.+?) # => (.+)$/) { "check((#{Regexp.last_match(1)}), #{Regexp.last_match(2)})" }
      assert_match(/checked #{code.scan("# =>").size}\z/, in_process(CHECK + program))
    end
  end
end
