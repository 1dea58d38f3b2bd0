# frozen_string_literal: true

# The methods of a Range, and of what `times`, `step` and their like give without a block.
module RangeMethods
  def ===(other) = cover?(other)
  def include?(value) = cover?(value)
  def member?(value) = cover?(value)
  def first = self.begin
  def last = known?(stride) && stride == 1 ? self.end : _at(size - 1)
  def length = size
  def %(other) = step(other)
  def reverse = sequence(_at(size - 1), self.begin, -stride, false)

  def cover?(value)
    return any? { |item| item == value } unless known?(stride) && stride == 1

    (self.begin.nil? || value >= self.begin) && _reaches?(value)
  end

  def size
    return _float_size unless whole?(self.begin)

    span = (self.end - self.begin) * (stride <=> 0)
    greatest(exclude_end? ? span.ceil.ceildiv(stride.abs) : (span.floor / stride.abs) + 1, 0)
  end

  def step(by)
    check(by != 0, ArgumentError, "step can't be 0")
    first = whole?(by) && (self.end.nil? || whole?(self.end)) ? self.begin : self.begin.to_f
    steps = sequence(first, self.end, by * stride, exclude_end?)
    return steps unless block_given?

    steps.each { |value| yield value }
    self
  end

  def each
    return self unless block_given?

    if whole?(self.begin)
      index = self.begin
      while _reaches?(index)
        yield index
        index += stride
      end
    else
      size.times { |count| yield _at(count) }
    end
    self
  end

  def _reaches?(value)
    return true if self.end.nil?

    if exclude_end?
      stride > 0 ? value < self.end : value > self.end
    else
      stride > 0 ? value <= self.end : value >= self.end
    end
  end

  # Floats are counted and not added up, as in Ruby.
  def _at(count)
    value = (count * stride) + self.begin
    whole?(value) || exclude_end? || _reaches?(value) ? value : self.end.to_f
  end

  def _float_size
    return 0x7fff_ffff_ffff_ffff if self.end.nil?

    steps = (self.end - self.begin) / stride
    slack = _slack(single?(steps) ? 1.1920928955078125e-07 : 2.220446049250313e-16)
    return steps < 0 ? 0 : (steps + slack).floor + 1 unless exclude_end?

    count = steps <= 0 ? 0 : greatest(steps - slack, 0.0).floor + 1
    _reaches?(_at(count)) ? count + 1 : count
  end

  # How far rounding may have moved the count of steps.
  def _slack(epsilon) = least((self.begin.abs + self.end.abs + (self.end - self.begin).abs) / stride.abs * epsilon, 0.5)
end
