# frozen_string_literal: true

require_relative "array_helper"

# How many launches a program becomes, and that it is still right.
class ArraySchedulingTest < ArrayTest
  ROWS = { axis: -1, keepdims: true }.freeze
  # Each as arrays compute it, and as Ruby does for one row.
  ROW_PROGRAMS = {
    softmax: [
      ->(x, _) { (x - x.max(**ROWS)).exp.then { |e| e / e.sum(**ROWS) } },
      ->(x, _) { x.map { Math.exp(_1) }.then { |e| e.map { _1 / e.sum } } }
    ],
    log_sum_exp: [
      ->(x, _) { (x - x.max(**ROWS)).exp.sum(axis: -1).log + x.max(axis: -1) },
      ->(x, _) { Math.log(x.sum { Math.exp(_1) }) }
    ],
    layer_norm: [
      ->(x, g) { (x - x.mean(**ROWS)).then { |d| (d / ((d * d).mean(**ROWS) + 1e-5).sqrt * g) + g } },
      lambda do |x, g|
        d = x.map { _1 - (x.sum / x.size) }
        d.zip(g).map { |value, gain| (value / Math.sqrt((d.sum { _1**2 } / d.size) + 1e-5) * gain) + gain }
      end
    ],
    standard_score: [
      ->(x, _) { (x - x.mean(**ROWS)) / x.stddev(**ROWS) },
      lambda do |x, _|
        d = x.map { _1 - (x.sum / x.size) }
        d.map { |value| value / Math.sqrt(d.sum { _1**2 } / (d.size - 1)) }
      end
    ],
    rms_norm: [
      ->(x, g) { x * x.square.mean(axis: -1).sqrt.reciprocal[false, :new] * (1 + g) },
      ->(x, g) { x.zip(g).map { |value, gain| value / Math.sqrt(x.sum { _1**2 } / x.size) * (1 + gain) } }
    ]
  }.freeze

  ROW_PROGRAMS.each do |name, (program, reference)|
    define_method(:"test_#{name}_is_one_launch") do
      [[33, 70], [3, 5, 129]].each do |shape|
        x = floats(*shape)
        gains = floats(shape.last)
        result = nil
        assert_equal(1, launches { result = program.call(x, gains) })
        assert_all_close x.to_a.flatten.each_slice(shape.last).map { |row| reference.call(row, gains.to_a) }, result
      end
    end
  end

  def test_views_reshapes_and_lookups_of_pending_work_fuse
    a = counting(4, 6)
    ids = array([3, 0, 3])
    a[ids, true].evaluate
    values = (a + 1).to_a
    {
      -> { ((a + 1).transpose * 2).reshape(2, 3, 4) + 0 } => values.transpose.flatten.map { _1 * 2 },
      -> { (a + 1).transpose.reshape(24) - 1 } => a.to_a.transpose.flatten,
      -> { (a + 1)[1..2, -1.step(0, -2)].sum(axis: 1) * 2 } => [60, 96],
      -> { (a[ids, true] + 1).max(axis: 1) } => [24, 6, 24]
    }.each do |program, expected|
      result = nil
      assert_equal(1, launches { result = program.call })
      assert_equal expected, result.to_a.flatten
    end
  end

  def test_work_that_is_broadcast_or_shifted_is_not_repeated
    x = floats(20, 30)
    row = floats(30)
    assert_equal(2, launches { x * row.exp })
    assert_equal(2, launches { x.exp.then { |e| e[1.., true] - e[...-1, true] } })
  end

  def test_a_value_that_other_work_awaits_is_computed_once
    x = floats(50)
    profile = SGC.profile do
      shared = x.sin
      [shared + 1, shared * 2].each(&:evaluate)
      nil
    end
    assert_equal [true, false], profile.launches.map { _1.name.include?("sin") }
  end

  def test_a_dead_temporary_is_never_evaluated
    x = floats(50)
    assert_equal(0, launches { 100.times { (x * 2).sin } })
    assert_equal(1, launches { x[0] = 1.5; x + 1 }) # rubocop:disable Style/Semicolon
  end

  def test_a_loop_settles_and_computes_nothing_twice
    start = floats(8, dtype: :float64)
    x = start
    v = x.new_zeros
    profile = SGC.profile do
      200.times do
        v -= 0.01 * x.sin
        x += 0.01 * v
      end
      x
    end
    assert_operator programs(profile.launches), :<=, 4
    assert_operator profile.launches.size, :<=, 60
    expected = start.to_a.map do |angle|
      speed = 0
      200.times { angle += 0.01 * (speed -= 0.01 * Math.sin(angle)) }
      angle
    end
    assert_all_close expected, x, 1e-12
  end

  def test_an_optimiser_loop_makes_fewer_launches_than_evaluating_each_step
    (lazy, lazy_result), (eager, eager_result) = [false, true].map do |evaluate|
      w = DeviceArray.ones(16)
      m = v = DeviceArray.zeros(16)
      profile = SGC.profile do
        300.times do
          g = (w * 2) - 1
          m = (m * 0.9) + (g * 0.1)
          v = (v * 0.99) + (g * g * 0.01)
          w -= m / (v.sqrt + 1e-8) * 0.01
          [w, m, v].each(&:evaluate) if evaluate
        end
        w
      end
      [profile.launches, w.to_binary]
    end
    assert_equal eager_result, lazy_result
    assert_operator lazy.size, :<=, eager.size / 2
    assert_operator programs(lazy), :<=, 5
  end

  def test_a_loop_that_reads_its_result_learns_to_keep_it
    x = floats(37)
    turn = -> { (x = x.cos * 0.5).sum }
    5.times { turn.call }
    profile = SGC.profile { 20.times { turn.call } }
    assert_equal [20, 1], [profile.launches.size, programs(profile.launches)]
  end

  def test_an_update_in_place_is_one_launch
    z = counting(300)
    assert_equal(5, launches { 5.times { z.store((z * 2) + 1).evaluate } })
    assert_equal Array.new(300) { (_1 * 32) + 31 }, z.to_a
  end

  def test_a_stencil_in_place_writes_its_interior_once
    u = counting(150, 151)
    rows = u.to_a
    profile = SGC.profile do
      u[1..-2, 1..-2] += u[0..-3, 1..-2] - u[1..-2, 2..]
      u
    end
    expected = rows.each_with_index.map do |row, i|
      row.each_with_index.map { |x, j| i.between?(1, 148) && j.between?(1, 149) ? x + rows[i - 1][j] - row[j + 1] : x }
    end
    assert_equal expected, u.to_a
    assert_equal(1, profile.launches.count { !_1.name.include?("copy") })
    assert_operator profile.launches.size, :<=, 4
  end

  def test_a_batch_with_one_right_factor_is_one_product
    left = counting(3, 4, 5)
    right = counting(5, 2)
    product = nil
    assert_equal(1, launches { product = left.dot(right) })
    assert_equal Array.new(3) { left[_1, false].dot(right).to_a }, product.to_a
  end

  def test_pending_work_is_written_in_the_order_that_a_product_needs
    x = counting(2, 3, 8)
    heads = -> { (x + 1).reshape(2, 3, 2, 4).transpose(0, 2, 1, 3) }
    scores = nil
    assert_equal(3, launches { scores = heads.call.dot(heads.call.swapaxes(-1, -2)) })
    expected = heads.call.to_a.flatten(1).map { |m| m.product(m).map { |a, b| a.zip(b).sum { |p, q| p * q } } }
    assert_equal expected.flatten, scores.to_a.flatten
  end

  def test_many_axes_and_many_operands
    a = counting(*[2] * 12)
    views = Array.new(20) { a.transpose(*[*0...12].shuffle(random: rng)) }
    expected = views.map { _1.to_a.flatten }.transpose.map(&:sum)
    assert_equal expected, views.reduce(:+).to_a.flatten
    assert_equal expected, views.reverse.reduce { |sum, view| view + sum }.to_a.flatten
  end
end
