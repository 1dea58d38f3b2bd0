# frozen_string_literal: true

require_relative "kernel_helper"

# Each piece of Ruby is compiled, and also run as the Ruby that it is.
class MeaningTest < RubyKernelTest
  INTEGERS = <<~RUBY.lines(chomp: true)
    a / b
    a % b
    a.divmod(b).sum + a.remainder(b) + a.div(b) + a.modulo(b)
    a / 8 + a % 8 + a / 7 + a % 7 + a / -4 + a % -4
    a.fdiv(b)
    (a << b % 9) + (a >> b) + (a << b % 5 - 2) + (a >> 70)
    (a & b) + (a | b) * 3 + (a ^ b) * 5 + ~a + a[3] + a[b]
    a.abs + a.pred * a.succ + -b + (a <=> b) + a.abs2
    a.gcd(b) + a.lcm(b) + a.bit_length + Integer.sqrt(a.abs * 1_000_003)
    a**2 + (a % 5)**(b % 7) + 2**(b % 40) + a**0
    a.pow(b.abs, 1_000_003) + a.pow(b.abs, 2**61 - 1) + a.pow(5, -7)
    a.round(-1) + a.floor(-2) * 3 + a.ceil(-1) * 5 + a.truncate(-1) * 7 + a.round
    a.clamp(-5, 50) + a.clamp(..7) + a.clamp(0..) + [a, b, 3].max - [a, b].min
    a.even? ^ b.odd? || a.zero? || a.between?(-9, b) && !b.positive?
    a.anybits?(6) && a.nobits?(8) || a.allbits?(b)
    0 ? (a if b.negative?) : 7
    (a if a > 0) || b
    a.nonzero? && b
    x = nil; x = a if a > b; x ||= 5; x &&= x + 1; x
    case a when 0, 1 then 10 when -50...0 then 20 when 50.. then b when Float then 1 else 30 end
    case when a < b then 1 when a == b then 2 end
    unless a > b then 1.5 else 2 end / 4
    x = a > 0 ? 3 : 2.5; x * b % 4 + x.abs / 2
    a, b = b, a; (c, d), e = [a, b], 3; c - d * e
    x = a; x + (x = b) * (x += 1)
    x = 0; (a % 9).times { |i| next if i == 2; break if i == b; x += i }; x
    (a % 9).times { |i| break -i if i > b % 5 }
    x = 0; a.upto(b) { x += _1 }; a.downto(b) { x -= 2 * _1 }; x
    x = 0; a.step(99, b) { |i| x = (x * 3 + i) % 1009 }; 1.step(by: 3, to: a) { |i| x += i }; x
    (a..b).sum + (a...b).sum { _1 * _1 } + (a..b).step(3).sum + (a..b).size + (a...b).step(4).count
    (a..b).count(&:even?) + (a..b).inject(0) { |s, i| s ^ i } + (1..a % 9).reduce(1, :*)
    (a..b).find { _1 % 7 == 3 }
    (a..b).min_by { (_1 - 4).abs }
    (a..b).any? { _1 == 5 } ^ (a..b).all?(&:positive?) ^ (a..b).include?(9)
    x = 0; (a..b).reverse_each { x = (x * 7 + _1) % 101 }; (a..b).each_with_index { |v, i| x += v * i }; x
    x = 0; for i in 0...a % 5 do x += i end; x + (i || -1)
    n = a.abs + 1; steps = 0; until n == 1 do n = n.even? ? n / 2 : 3 * n + 1; steps += 1 end; steps
    x = 0; begin x += 3 end while x < a; x
    x = 0; loop { x += 1; break x * 2 if x * x > a }
    x = 0; while (x += 1) < 20 do 3.times { |j| next if j == 1; x += j }; next if x.odd?; break if x > a end; x
    [3, 1.5, a][b % 3] / 2
    [[1, 2], [a, b]].map { |x, y| x * y }.sum + [a, b].zip([2, 3]).sum { |x, y| x * y } + [a, b, 4].reverse[-1]
    Array.new(3) { _1 * a }.sum + 4.times.map { _1 + b }.max + [a, b].minmax.last
    [a, 7, b, -a, 0].sort.inject { |s, x| s * 3 + x } + [1, a].product([b, 2, 3]).sum { |x, y| x * y } + "a".ord
    (a..b).map { _1 * _1 }.sum + (a..b).select(&:odd?).sum + (a..b).select(&:even?).size
    (0..b.abs).map { a % (_1 + 1) }.max
    (a..b).map { _1 * _1 % 17 }.min
    [a, 1] == [b, 1] || [1, 2, 3].include?(a)
    sum = 0; (a % 4).times { sum += 0.25 }; sum
    a.to_f / b + Float(a) + Integer(a * 0.5) + a.then { _1 * 2 }
    (a * 4_000_000_007 * b) % 1_000_000_007 + ((a * 2_654_435_761) & 0xffff_ffff) + (a % 2**64 >> 40)
  RUBY

  FLOATS = <<~RUBY.lines(chomp: true)
    a * b + a / b - a * a
    a % b + a.remainder(b) + a.div(b)
    a.floor + a.ceil * 3 + a.round * 5 + a.truncate * 7 + a.to_i
    a.round(2)
    a.floor(1) + a.ceil(2) + a.truncate(1)
    (a * 100).round(-1) + (a * 100).floor(-1)
    a.clamp(0, 1)
    [a, b, 0].max
    a.abs + -b + a**2 + Math.sqrt(b.abs) + (a <=> b)
    a.next_float - b.prev_float
    (a / 0).infinite?
    (a * 0 / 0).nan? && a.finite? && a != b
    x = 0; a.step(b, 0.7) { x += _1 }; x
    x = 0; (a...b).step(0.25) { x += _1 }; 0.step(1, 0.1) { x += _1 }; x
    Complex(a, b) * Complex(b, 2) + a - 2i
    z = 0; 3.times { z = z * z + Complex(a, b) / 9 }; z
    Complex(a, b).conj.imag + Complex(a, b).abs2 + (-Complex(a, b)).real
    Complex(a, b) == a || Complex(a, 0) == a
  RUBY

  APPROXIMATE = <<~RUBY.lines(chomp: true)
    Math.sin(a) + Math.cos(b) + Math.tan(a / 9) + Math.atan2(a, b) + Math.hypot(a, b) + Math.atan(a) * Math::PI
    Math.exp(a) + Math.log(b.abs) + Math.log(b.abs, 3) + Math.log2(b.abs) + Math.log10(b.abs) + Math.cbrt(a)
    Math.sinh(a) + Math.cosh(b) + Math.tanh(a) + Math.asinh(a) + Math.acosh(1 + a.abs) + Math.atanh(a / 11)
    Math.asin(a / 10) + Math.acos(a / 10) + Math.erf(a) + Math.erfc(b) + Math.gamma(b.abs) + Math.ldexp(a, 5)
    Math.lgamma(b + 0.123).sum
    a.abs**b + 2**a + a**3 + b**-2
    Complex(a, b) / Complex(b, 3) + 1 / Complex(b, a)
    Complex(a, b)**3 + Complex(a, b)**0.5 + Complex(b, a)**Complex(0.5, 1)
    Complex.polar(a, b) + Complex(a, b).abs + Complex(a, b).arg
  RUBY

  def test_integers
    pairs = Array.new(60) { [rng.rand(-99..99), rng.rand(1..40) * [1, -1].sample(random: rng)] }
    INTEGERS.each { |body| assert_means_the_same(body, pairs + [[0, 1], [1, 1], [5, 5], [-15, -1], [25, 3]]) }
  end

  def test_floats
    pairs = float_pairs + [[2.5, 1.0], [-0.5, 2.0], [0.29, 0.1], [2.675, 3.0]]
    FLOATS.each { |body| assert_means_the_same(body, pairs) }
  end

  def test_mathematics
    APPROXIMATE.each { |body| assert_means_the_same(body, float_pairs, tolerance: 1e-11) }
  end

  def test_integers_at_the_edges_of_32_and_64_bits
    edges = [(2**31) - 1, 2**31, -(2**31), -(2**31) - 1, 2**32, (2**62) - 1, -(2**62), -1, 3]
    %w[/ % + - < & +-].each { assert_means_the_same("a #{_1} b", edges.product(edges)) }
  end

  def test_elements_of_32_bits_are_combined_in_64
    a = array([(2**31) - 1, -(2**31)], :int32)
    out = zeros(4)
    kernel = SGC.kernel("|x, y| y[0], y[1], y[2], y[3] = x[0] + 1, x[0] * x[1], x[1] / -1, x[1].abs")
    kernel.call(a, out, block: 1)
    assert_equal [2**31, ((2**31) - 1) * -(2**31), 2**31, 2**31], out.to_a
  end

  def test_integers_wrap_at_64_bits_so_a_masked_hash_is_rubys
    mix = SGC.function do |x|
      x = ((x ^ (x >> 30)) * 0xbf58476d1ce4e5b9) & ((2**64) - 1)
      (x ^ (x >> 27)) * 0x94d049bb133111eb % (2**64)
    end
    seeds = Array.new(32) { rng.rand(2**64) }
    numbers = array(seeds, :uint64)
    SGC.kernel { |x| x[thread_index] = mix.(x[thread_index]) }.call(numbers, block: 32)
    assert_equal seeds.map(&mix), numbers.to_a
  end

  def test_float32_code_has_no_float64
    scale = 0.1
    kernel = SGC.kernel do |x, a|
      sum = 0.0
      x.size.times { |i| sum += (Math.sqrt((x[i] * 0.5) + scale) * a) - (x[i] > 1 ? 1.5 : -2.5) + ((x[i]**2) / i.to_f) }
      x[0] = sum.clamp(0.0, 9.0)
    end
    refute_match(/double|__dmul|\d\.\d+\b(?!f)/, kernel.source(zeros(3, dtype: :float32), 2.0).gsub(/^#line.*/, ""))
  end

  def test_puts_writes_what_ruby_writes
    floats = [0.0, -0.0, 1.0, 0.1, 100.0, 1e14, 1e15, 1e16, 1_234_567_890_123_456.7, 123_456_789_012_345_680.0,
              0.0001, 0.00001, 5e-324, 2.0**-1022, Float::MAX, 1e23, 2.0**60, 1.0 / 3, Float::NAN, -Float::INFINITY]
    floats += Array.new(100) { rng.bytes(8).unpack1("D") } + Array.new(50) { rng.rand.round(rng.rand(1..9)) }
    assert_equal floats.map { "#{_1}\n" }.join, printed(SGC.kernel { |x| x.each { puts _1 } }, array(floats))

    show = proc do |n|
      puts "100% \"é\" #{n} #{n > 1} #{[n, 2.5, nil, :a]} #{Complex(n, -1.5)} #{n if n.negative?}|", [n, [n]], nil
      print n, " ", n.even? ? 1 : 1.0, "\n"
      p n, nil, "text", Complex(1, n)
      puts
    end
    assert_equal capture_io { show.call(7) }.first, printed(SGC.kernel(&show), 7)
  end

  private

  def float_pairs = Array.new(40) { [rng.rand(-9.0..9.0), rng.rand(-9.0..9.0)] }
end
