# frozen_string_literal: true

require_relative "numo_helper"
%w[kmeans gaussian_mixture ridge neural_network].each { require_relative "../../examples/numo/#{_1}" }

class NumoLoadingTest < NumoTest
  def test_replacing_makes_the_usual_requires_succeed
    assert_equal "true\n", replaced(<<~RUBY)
      %w[narray narray/alt linalg linalg/alt linalg/autoloader].each { require "numo/\#{_1}" }
      p Numo::Linalg::VERSION >= "0.1.4" && Numo::DFloat.equal?(SGC::Numo::DFloat)
    RUBY
  end

  def test_it_will_not_replace_the_real_one
    assert_match(/real Numo is loaded already.*LoadError/, run_ruby("-r", stand_in, "-rsgc/numo/replace", "-e", "")[1])
  end

  def test_operands_mix_with_the_real_one_in_either_order_whichever_is_loaded_first
    [[stand_in, "sgc/numo"], ["sgc/numo", stand_in]].each do |features|
      assert_equal "[[[4.0], [-4.0], true, true, false, true, true]]\n[[1.0], [0, 3], :float32, [1.0], [0.0]]\n",
                   in_process(<<~RUBY)
                     #{features}.each { require _1 }
                     include SGC::CU
                     one, five = Numo::SFloat[1.0], Numo::SFloat[5.0]
                     p [SGC::Numo::SFloat[5], DeviceArray[5.0]].map { |ours|
                       [(ours - one).to_a, (one - ours).to_a, ours == five, five == ours, one == ours,
                        (one - ours).is_a?(ours.class),
                        ours == five.to_network]
                     }.uniq
                     p [(Numo::SFloat[2.0] - one).to_a, DeviceArray.zeros(0, 3, dtype: :bool).to_numo.shape,
                        DeviceArray.zeros(1, dtype: Numo::SFloat).dtype, Float32Buffer.from_binary(one.to_network).to_a,
                        SGC::Numo::DFloat.cast(Numo::SFloat[0.0]).to_a]
                   RUBY
    end
  end

  def test_the_examples_agree_with_numpy
    x, labels = blobs(size(151, 23))
    { kmeans: kmeans(x, 4), gaussian_mixture: gaussian_mixture(x, 4), ridge: ridge(x, DFloat.cast(labels)),
      neural_network: neural_network(x, labels).first }.each do |name, result|
      program = "__import__('runpy').run_path(#{File.join(ROOT, "bench/peers/numo_programs.py").inspect})['#{name}']"
      assert_as_numpy "#{program}(np, x, labels)", result, 1e4, x:, labels:
    end
  end

  def test_an_example_runs_as_its_first_lines_say
    out, = run_ruby("-rsgc/numo/replace", File.join(ROOT, "examples/numo/neural_network.rb"), env: DEFAULTS)
    assert_operator out.to_f, :>, 90
  end

  private

  def stand_in = fixture("numo", "stand_in.rb")
end
