# frozen_string_literal: true

require_relative "array_helper"

class ArrayExamplesTest < ArrayTest
  def test_kmeans_finds_the_centres_of_its_clusters
    centres = example("kmeans", "600").scan(/\((\S+), (\S+)\)/).map { |point| point.map { |x| x.to_f.round } }
    assert_equal [[-5, 0], [0, 6], [5, -2]], centres.sort
  end

  def test_heat_agrees_with_a_stencil_in_plain_ruby
    side = 12
    plate = Array.new(side) { |row| [row.zero? ? 100.0 : 0.0] * side }
    20.times do
      plate = indices([side, side]).map do |y, x|
        next plate[y][x] unless [y, x].all?(1..(side - 2))

        around = plate[y - 1][x] + plate[y + 1][x] + plate[y][x - 1] + plate[y][x + 1]
        plate[y][x] + (0.2 * (around - (4 * plate[y][x])))
      end.each_slice(side).to_a
    end
    output = example("heat", side.to_s, "20")
    assert_in_delta plate.flatten.sum / (side**2), Float(output[/mean temperature: (\S+)/, 1]), 1e-3
    assert_operator Float(output[/differ by (\S+)/, 1]), :<, 1e-4
  end

  %w[arrays array-reference science numo].each do |page|
    define_method(:"test_the_examples_in_#{page.tr("-", "_")}_give_what_they_say") do
      code = File.read(File.join(ROOT, "docs/#{page}.md"), encoding: "UTF-8").scan(/^```ruby\n(.*?)^```/m).join
      expected = code.scan(/# => (.*)$/).flatten
      program = code.gsub(/^(.*\S) +# => .*$/, 'p((\1))')
      Dir.mktmpdir do |folder|
        assert_equal expected, in_process("Dir.chdir(#{folder.inspect})\n#{program}").lines(chomp: true)
      end
    end
  end

  private

  def example(name, *arguments)
    out, err, status = run_ruby(File.join(ROOT, "examples", "#{name}.rb"), *arguments)
    assert_predicate status, :success?, err
    out
  end
end
