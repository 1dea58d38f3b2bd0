# frozen_string_literal: true

require_relative "science_helper"

class FourierTest < ScienceTest
  def test_lines_of_any_length
    [1, 2, 3, 8, 17, 100, 127, 1009, size(6000, 250)].product(WIDE) do |length, dtype|
      a = sample(length, dtype:)
      assert_numpy "np.fft.fft(a), np.fft.ifft(a)", [a.fft, a.ifft], a: a
      assert_numpy "np.fft.rfft(a)", a.rfft, a: a unless a.complex?
      assert_numpy "np.fft.irfft(a, #{2 * length}), np.fft.irfft(a, #{length})",
                   [a.irfft(n: 2 * length), a.irfft(n: length)], a:
    end
  end

  def test_each_axis_with_other_lengths_and_norms
    [0, 1, 2].product([nil, 3, 14], %i[fft ifft rfft irfft]) do |axis, n, name|
      a = sample(11, 5, 19, dtype: (name == :rfft ? WIDE.first(2) : WIDE).sample(random: rng))
      norm = %w[backward ortho forward].sample(random: rng)
      assert_numpy "np.fft.#{name}(a, #{n || "None"}, #{axis}, '#{norm}')", a.send(name, axis:, n:, norm:), a:
    end
  end

  def test_several_axes
    choices = [[nil, nil], [[0, 1], nil], [[3, 1], [4, 7]], [[1, 2, 3], nil], [[2, 3], [5, 3]], [[0, 3], nil]]
    choices.product(%i[fftn ifftn rfftn irfftn]) do |(axes, s), name|
      a = sample(3, 4, 5, 6, dtype: (name == :rfftn ? WIDE.first(2) : WIDE).sample(random: rng))
      assert_numpy "np.fft.#{name}(a, #{s || "None"}, #{axes || "None"})", a.send(name, axes:, s:), a:
    end
    a = sample(2, size(70, 9), 33)
    %w[fft2 ifft2 rfft2 irfft2].each { assert_numpy "np.fft.#{_1}(a)", a.send(_1), a: }
  end

  def test_dtypes_empty_batches_and_untouched_inputs
    { float16: :complex64, bfloat16: :complex64, float32: :complex64, int8: :complex128,
      bool: :complex128 }.each do |from, to|
      assert_equal [to] * 2, sample(6, dtype: from).then { [_1.fft.dtype, _1.rfft.dtype] }
    end
    assert_equal [[0, 5], [0, 3], [3, 0]], [sample(0, 5).fft, sample(0, 5).rfft, sample(3, 0).fft(axis: 0)].map(&:shape)
    assert_equal [0, 0], sample(0).fft(n: 2).to_a
    spectrum = sample(64).rfft.evaluate
    before = spectrum.to_a
    spectrum.irfft(norm: :forward).evaluate
    assert_equal before, spectrum.to_a
  end

  def test_frequencies_and_shifts
    [1, 6, 7].each do |n|
      a = sample(n, 4)
      assert_numpy "np.fft.fftfreq(#{n}, 0.1), np.fft.rfftfreq(#{n}), np.fft.fftshift(a), np.fft.ifftshift(a, 0)",
                   [DeviceArray.fftfreq(n, 0.1), DeviceArray.rfftfreq(n), a.fftshift, a.ifftshift(axes: 0)], a:
    end
  end

  def test_more_lengths_than_there_are_kept_plans
    2.times { (1..40).each { |n| assert_in_delta n, DeviceArray.ones(n).fft[0].real, 1e-12 } }
  end

  def test_mistakes
    a = sample(4, 4)
    assert_raises_with(ArgumentError, /at least 1, not 0/) { sample(0).fft }
    assert_raises_with(ArgumentError, /at least 1, not -2/) { a.fft(n: -2) }
    assert_raises_with(ArgumentError, /no axis 2/) { a.fft(axis: 2) }
    assert_raises_with(ArgumentError, /distinct/) { a.fftn(axes: [0, -2]) }
    assert_raises_with(ArgumentError, /:ortho/) { a.fft(norm: :unit) }
    assert_raises_with(TypeError, /use fft/) { a.fft.rfft }
    assert_raises_with(CUStandardError, /graph/) { CUGraph.capture { a.fft } }
  end
end
