# frozen_string_literal: true

# The functions of Math, which a kernel may also call with no receiver.
module MathMethods
  def sqrt(x) = math(:sqrt, x)
  def cbrt(x) = math(:cbrt, x)
  def exp(x) = math(:exp, x)
  def expm1(x) = math(:expm1, x)
  def log2(x) = math(:log2, x)
  def log10(x) = math(:log10, x)
  def log1p(x) = math(:log1p, x)
  def sin(x) = math(:sin, x)
  def cos(x) = math(:cos, x)
  def tan(x) = math(:tan, x)
  def asin(x) = math(:asin, x)
  def acos(x) = math(:acos, x)
  def atan(x) = math(:atan, x)
  def sinh(x) = math(:sinh, x)
  def cosh(x) = math(:cosh, x)
  def tanh(x) = math(:tanh, x)
  def asinh(x) = math(:asinh, x)
  def acosh(x) = math(:acosh, x)
  def atanh(x) = math(:atanh, x)
  def erf(x) = math(:erf, x)
  def erfc(x) = math(:erfc, x)
  def gamma(x) = math(:tgamma, x)
  def lgamma(x) = [math(:lgamma, x), x < 0 && x % 2 > 1 ? -1 : 1]
  def log(x, base = nil) = base.nil? ? math(:log, x) : math(:log, x) / math(:log, base)
  def atan2(y, x) = math(:atan2, y, x)
  def hypot(x, y) = math(:hypot, x, y)
  def ldexp(x, exponent) = x * (2.0**(exponent / 2)) * (2.0**(exponent - (exponent / 2)))
  def fma(x, y, z) = math(:fma, x, y, z)
end
