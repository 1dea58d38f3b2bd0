# frozen_string_literal: true

# The methods of Complex.
module ComplexMethods
  def +@ = self
  def -@ = Complex(-real, -imag)
  def +(other) = Complex(real + other.real, other.real? ? imag : imag + other.imag)
  def -(other) = Complex(real - other.real, other.real? ? imag : imag - other.imag)
  def imaginary = imag
  def real? = false
  def zero? = real.zero? && imag.zero?
  def finite? = real.finite? && imag.finite?
  def to_c = self
  def conj = Complex(real, -imag)
  def conjugate = conj
  def abs2 = (real * real) + (imag * imag)
  def abs = math(:hypot, real, imag)
  def magnitude = abs
  def arg = math(:atan2, imag, real)
  def angle = arg
  def phase = arg
  def rect = [real, imag]
  def rectangular = rect
  def polar = [abs, arg]
  def fdiv(other) = self / other
  def quo(other) = self / other
  def pow(other) = self**other

  def *(other)
    return Complex(real * other, imag * other) if other.real?

    Complex((real * other.real) - (imag * other.imag), (real * other.imag) + (imag * other.real))
  end

  # Scaled by the divisor's larger part, so that its square cannot overflow.
  def /(other)
    return Complex(real.fdiv(other), imag.fdiv(other)) if other.real?

    return _over(other.real, other.imag) if other.real.abs > other.imag.abs

    Complex(imag, -real)._over(other.imag, -other.real)
  end

  def _over(larger, smaller)
    ratio = smaller.fdiv(larger)
    scale = larger * (1.0 + (ratio * ratio))
    Complex((real + (imag * ratio)) / scale, (imag - (real * ratio)) / scale)
  end

  def **(other)
    return tabulate(other) { self }.inject { |product, z| product * z } if known?(other) && other.between?(1, 8)
    return Complex(other == 0 ? 1.0 : 0.0, 0.0) if zero?
    return Complex.polar(abs**other, arg * other) if other.real?

    exponent = other * Complex(Math.log(abs), arg)
    Complex.polar(Math.exp(exponent.real), exponent.imag)
  end
end

# The methods of Complex itself.
module ComplexClassMethods
  def rect(real, imag = 0) = Complex(real, imag)
  def rectangular(real, imag = 0) = Complex(real, imag)
  def polar(radius, angle = 0) = Complex(radius * Math.cos(angle), radius * Math.sin(angle))
end
