# frozen_string_literal: true

require "test_helper"
require_relative "differential/answers"
require_relative "differential/comparison"

# Every form of instruction gives what an NVIDIA H200 gave. `rake ptx:diff` shows the cases behind a failure.
class DifferentialTest < Minitest::Test
  include Differential

  [*Forms::FAMILIES, Matrices, Textures].each do |family|
    define_method("test_#{family.to_s[/\w+\z/].downcase}_agree_with_the_gpu") do
      skip_on_older_gpus
      forms = family.is_a?(Module) ? family.all : Forms.of(family)
      failures = forms.zip(Answers.compute(forms)).filter_map { |form, results| disagreement(form, results) }
      assert failures.empty?, "#{failures.size} of #{forms.size} forms differ:\n#{failures.first(20).join("\n")}"
    end
  end

  private

  def skip_on_older_gpus
    return unless gpu? && SGC::CU::CUDevice.get(0).compute_capability.fetch(:major) < 9

    skip "the forms include those of compute capability 9.0"
  end

  def disagreement(form, results)
    recorded = Answers.recorded(form)
    return "#{form.code} has no answer: run `rake ptx:record` on a GPU" unless recorded
    return Comparison.differences(form, results, recorded).first if form.bound

    form.code unless Answers.summary(form, results) == recorded
  end
end
