# frozen_string_literal: true

# What Ranges and arrays of every kind share. All are built on `each`, or on `size` and `_at`.
module EnumerableMethods
  def to_a = tabulate(size) { |index| _at(index) }
  def map = tabulate(size) { |index| yield _at(index) }
  def zip(other) = tabulate(size) { |index| [_at(index), other._at(index)] }
  def empty? = size == 0
  def min = inject { |a, b| a._lesser(b) }
  def max = inject { |a, b| a._greater(b) }
  def product(other) = tabulate(size * other.size) { |index| [_at(index / other.size), other._at(index % other.size)] }
  def minmax = [min, max]
  def min_by = _best { |item| yield item }
  def max_by = _best { |item| -yield(item) }
  def include?(value) = any? { |item| item == value }
  def all? = none? { |item| !(block_given? ? yield(item) : item) }
  def none? = !any? { |item| block_given? ? yield(item) : item }
  def detect = find { |item| yield item }
  def index(value = nil) = find_index { |item| block_given? ? yield(item) : item == value }
  def reduce(first = nil, operator = nil) = block_given? ? inject(first) { |a, b| yield a, b } : inject(first, operator)

  def reverse_each
    (size - 1).downto(0) { |index| yield _at(index) }
    self
  end

  def each_with_index
    index = -1
    each { |item| yield item, (index += 1) }
  end

  def sum(total = 0)
    each { |item| total += block_given? ? yield(item) : item }
    total
  end

  def count(value = nil)
    return size if value.nil? && !block_given?

    sum do |item|
      matches = block_given? ? yield(item) : item == value
      matches ? 1 : 0
    end
  end

  def any?
    each { |item| return true if block_given? ? yield(item) : item }
    false
  end

  def find
    each { |item| return item if yield item }
    nil
  end

  def find_index(value = nil)
    each_with_index { |item, index| return index if block_given? ? yield(item) : item == value }
    nil
  end

  def inject(result = nil, operator = nil)
    return inject(operator.nil? ? nil : result) { |a, b| _operate(a, operator || result, b) } unless block_given?

    each { |item| result = result.nil? ? item : yield(result, item) }
    result
  end

  def _sum_where = sum { |item| yield(item) ? item : 0 }

  def _min_of
    best = nil
    each { |item| best = best.nil? ? yield(item) : best._lesser(yield(item)) }
    best
  end

  def _max_of
    best = nil
    each { |item| best = best.nil? ? yield(item) : best._greater(yield(item)) }
    best
  end

  def _operate(a, operator, b)
    case operator
    when :+ then a + b
    when :- then a - b
    when :* then a * b
    when :& then a & b
    when :| then a | b
    when :^ then a ^ b
    else refuse("`inject` in a kernel takes a block, or one of :+, :-, :*, :&, :| and :^")
    end
  end

  # The first item for which the block gives the least.
  def _best
    best = lowest = nil
    each do |item|
      score = yield item
      next unless lowest.nil? || score < lowest

      best = item
      lowest = score
    end
    best
  end
end

# What a Ruby Array and a DeviceArray share.
module ArrayMethods
  def length = size
  def first = self[0]
  def last = self[-1]
  def at(index) = self[index]
  def each_index = size.times { |index| yield index }
  def _at(index) = self[index]
end

# The methods of a Ruby Array, whose loops are unrolled.
module TupleMethods
  def to_a = self
  def reverse = tabulate(size) { |index| self[-1 - index] }

  # Each pass orders the pairs that start at even places, or at odd ones.
  def sort
    (0...size).to_a.inject(self) do |items, pass|
      tabulate(size) do |index|
        other = (index + pass).even? ? index + 1 : index - 1
        next items[index] unless other.between?(0, size - 1)

        other > index ? items[index]._lesser(items[other]) : items[index]._greater(items[other])
      end
    end
  end

  def each
    tabulate(size) do |index|
      yield self[index]
      nil
    end
    self
  end
end

# The methods of Array itself.
module ArrayClassMethods
  def new(size, value = nil) = tabulate(size) { |index| block_given? ? yield(index) : value }
end

# The methods of a DeviceArray, and of a shared or local array.
module DeviceArrayMethods
  def ndim = shape.size

  def each
    size.times { |index| yield self[index] }
    self
  end

  def fill(value)
    size.times { |index| self[index] = value }
    self
  end
end

# The methods of `thread_idx` and its like.
module AxesMethods
  def to_a = [x, y, z]
end
