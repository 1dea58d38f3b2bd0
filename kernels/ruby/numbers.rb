# frozen_string_literal: true

# What every value has.
module ObjectMethods
  def ===(other) = self == other
  def eql?(other) = self == other && is_a?(Integer) == other.is_a?(Integer)
  def itself = self
  def dup = self
  def freeze = self
  def then = yield(self)

  def tap
    yield self
    self
  end
end

# What Integers and Floats share.
module RealMethods
  def +@ = self
  def zero? = self == 0
  def nonzero? = (self unless zero?)
  def positive? = self > 0
  def negative? = self < 0
  def integer? = is_a?(Integer)
  def real? = true
  def real = self
  def imag = 0
  def imaginary = 0
  def conj = self
  def conjugate = self
  def i = Complex(0, self)
  def to_c = Complex(self, 0)
  def to_int = to_i
  def magnitude = abs
  def abs2 = self * self
  def arg = negative? ? 3.141592653589793 : 0
  def modulo(other) = self % other
  def divmod(other) = [div(other), self % other]
  def fdiv(other) = to_f / other
  def between?(low, high) = self >= low && self <= high
  def <=>(other) = (self > other ? 1 : 0) - (self < other ? 1 : 0)

  def div(other)
    return self / other if whole?(self) && whole?(other)

    check(other != 0, ZeroDivisionError, "divided by 0")
    (self / other).floor
  end

  def remainder(other)
    return math(:fmod, self, other) unless whole?(self) && whole?(other)

    rest = self % other
    rest != 0 && (self < 0) != (other < 0) ? rest - other : rest
  end

  def clamp(low, high = nil)
    return clamp(low.begin, low.end) if low.is_a?(Range) && !low.exclude_end?

    refuse("`clamp` cannot take a Range that excludes its end; write `low..high`") if low.is_a?(Range)
    check(low.nil? || high.nil? || !(low > high), ArgumentError, "`clamp` needs its lower bound first")
    raised = low.nil? || !(self < low) ? self : low
    high.nil? || !(raised > high) ? raised : high
  end

  def step(limit = nil, by = 1)
    check(by != 0, ArgumentError, "step can't be 0")
    first = whole?(by) && (limit.nil? || whole?(limit)) ? self : to_f
    steps = sequence(first, limit, by, false)
    return steps unless block_given?

    steps.each { |value| yield value }
    self
  end

  def _lesser(other)
    return least(self, other) if whole?(self) == whole?(other)

    other < self ? other : self
  end

  def _greater(other)
    return greatest(self, other) if whole?(self) == whole?(other)

    other > self ? other : self
  end
end

# The methods of Integer.
module IntegerMethods
  def to_i = self
  def ord = self
  def succ = self + 1
  def next = self + 1
  def pred = self - 1
  def ~ = self ^ -1
  def abs = self < 0 ? -self : self
  def even? = self & 1 == 0
  def odd? = self & 1 == 1
  def finite? = true
  def infinite? = nil
  def nan? = false
  def [](bit) = bit < 0 ? 0 : (self >> bit) & 1
  def allbits?(mask) = self & mask == mask
  def anybits?(mask) = self & mask != 0
  def nobits?(mask) = self & mask == 0
  def bit_length = 64 - leading_zeros(self < 0 ? ~self : self)
  def popcount = count_ones(self)
  def ceildiv(other) = -(-self).div(other)
  def lcm(other) = zero? || other.zero? ? 0 : (self / gcd(other) * other).abs
  def floor(digits = 0) = digits >= 0 ? self : self - (self % (10**-digits))
  def ceil(digits = 0) = -(-self).floor(digits)
  def truncate(digits = 0) = self < 0 ? ceil(digits) : floor(digits)

  def round(digits = 0)
    return self if digits >= 0

    rounded = (abs + ((10**-digits) / 2)).floor(digits)
    self < 0 ? -rounded : rounded
  end

  def gcd(other)
    a = abs
    b = other.abs
    a, b = b, a % b while b > 0
    a
  end

  def **(other)
    return to_f**other unless whole?(other)
    return tabulate(other) { self }.inject(1) { |product, x| product * x } if known?(other) && other.between?(0, 4)

    check(other >= 0, RangeError, "an Integer to a negative power is a Rational, which a kernel lacks; write `2.0**n`")
    known?(self) && self == 2 ? 1 << other : _power(other) { |a, b| a * b }
  end

  def pow(exponent, modulus = nil)
    return self**exponent if modulus.nil?

    check(exponent >= 0, RangeError, "Integer#pow() 2nd argument cannot be negative when a modulus is given")
    (self % modulus)._power(exponent) { |a, b| a._product_modulo(b, modulus) } % modulus
  end

  def times
    return sequence(0, self, 1, true) unless block_given?

    index = 0
    while index < self
      yield index
      index += 1
    end
    self
  end

  def upto(last)
    return self..last unless block_given?

    (self..last).each { |index| yield index }
    self
  end

  def downto(last)
    return sequence(self, last, -1, false) unless block_given?

    sequence(self, last, -1, false).each { |index| yield index }
    self
  end

  # By squaring, with the block for multiplication.
  def _power(exponent)
    result = 1
    square = self
    while exponent > 0
      result = yield(result, square) if exponent.odd?
      square = yield(square, square)
      exponent >>= 1
    end
    result
  end

  # The product may need more than 64 bits, so a large one is built by doubling.
  def _product_modulo(other, modulus)
    size = modulus.abs
    return (self % size) * (other % size) % size if size <= 0x7fff_ffff

    sum = 0
    addend = self % size
    rest = other % size
    while rest > 0
      sum = sum >= size - addend ? sum - (size - addend) : sum + addend if rest.odd?
      addend = addend >= size - addend ? addend - (size - addend) : addend + addend
      rest >>= 1
    end
    sum
  end
end

# The methods of Integer itself.
module IntegerClassMethods
  def sqrt(number)
    check(number >= 0, ArgumentError, "Integer.sqrt needs a number that is not negative")
    root = least(int64(math(:sqrt, number)), 0xffff_ffff)
    root -= 1 if uint64(root * root) > number
    root < 0xffff_ffff && uint64((root + 1) * (root + 1)) <= number ? root + 1 : root
  end
end

# The methods of Float.
module FloatMethods
  def abs = math(:fabs, self)
  def nan? = !(abs >= 0)
  def finite? = abs < 1.0 / 0
  def infinite? = (self <=> 0 if abs >= 1.0 / 0)
  def next_float = math(:nextafter, self, 1.0 / 0)
  def prev_float = math(:nextafter, self, -1.0 / 0)
  def quo(other) = self / other
  def pow(other) = self**other
  def floor(digits = 0) = _to_digits(digits) { |x| math(:floor, x) }
  def ceil(digits = 0) = _to_digits(digits) { |x| math(:ceil, x) }
  def truncate(digits = 0) = _to_digits(digits) { |x| math(:trunc, x) }

  def round(digits = 0)
    return math(:round, self).to_i if known?(digits) && digits == 0
    return to_i.round(digits) if digits < 0

    scale = 10.0**digits
    scaled = math(:round, self * scale)
    # The product may have been rounded up to a half.
    scaled -= (self <=> 0) if (scaled.abs - 0.5) / scale > abs
    return scaled.to_i if digits == 0

    scaled.abs < 1e17 ? scaled / scale : self
  end

  def to_i
    unless abs < 9_223_372_036_854_775_808.0
      check(finite?, FloatDomainError, "NaN and Infinity have no Integer; test with `finite?` first")
      check(false, RangeError, "this Float is too large for an Integer of 64 bits")
    end
    int64(self)
  end

  def **(other)
    return math(:pow, self, other) unless known?(other) && other.between?(1, single?(self) ? 8 : 2)

    tabulate(other) { self }.inject { |product, x| product * x }
  end

  # The block rounds to a whole number. The product may be off by a rounding, so the block gets a number beside the
  # nearest whole one, on the side where this one lies.
  def _to_digits(digits)
    return yield(self).to_i if known?(digits) && digits == 0

    scale = 10.0**digits.abs
    return (yield(self / scale) * scale).to_i if digits <= 0
    return self unless (self * scale).abs < 1e17

    nearest = math(:round, self * scale)
    yield(nearest + (0.25 * (self <=> nearest / scale))) / scale
  end
end
