# frozen_string_literal: true

require_relative "array_helper"

# Random programs, against the same in plain Ruby. SGC_ARRAY_PROGRAMS sets how many are run.
class ArrayPropertyTest < ArrayTest
  # A view in plain Ruby: the places in `cells` of its elements, in row-major order.
  Model = Struct.new(:cells, :places, :shape) do
    def self.of(values, shape) = new(values, [*0...values.size], shape)
    def values = cells.values_at(*places)
    def at(index) = places[index.last(shape.size).zip(shape).reduce(0) { |flat, (i, n)| (flat * n) + (n == 1 ? 0 : i) }]
    def [](index) = cells[at(index)]
  end

  OPERATORS = { int32: %i[+ - * / % ^], float32: %i[+ - * /] }.freeze
  SHAPES = [[4, 4], [4, 4], [2, 3, 4], [6, 4], [4], [4, 1]].freeze
  STEPS = %i[
    combine combine combine scale view view transpose reshape lookup assign assign update scatter mask poke chain
    release check evaluate element
  ].freeze
  # The order of a sum of floats is not fixed, so only integers can be compared exactly.
  INTEGER_STEPS = %i[reduce reduce centre centre multiply].freeze

  OPERATORS.each_key do |dtype|
    define_method(:"test_random_#{dtype}_programs_agree_with_ruby") do
      @dtype = dtype
      Integer(ENV.fetch("SGC_ARRAY_PROGRAMS", 10)).times { run_program }
    end
  end

  private

  # Results are read only now and then, so that most are still pending when their inputs change.
  def run_program
    @pool = Array.new(3) { fresh }
    @pool.first.first.ptr if rng.rand(4).zero?
    @log = []
    40.times do
      @log << pick(@dtype == :int32 ? STEPS + INTEGER_STEPS : STEPS)
      send(@log.last, *pick(rng.rand(2).zero? ? @pool.last(2) : @pool))
    end
    @pool.shuffle(random: rng).each { |pair| check(*pair) }
  end

  def pick(choices) = choices.sample(random: rng)

  def fresh(shape = pick(SHAPES))
    values = random_list(shape.reduce(:*)).map { |x| rounded(x / 7.0) }
    [DeviceArray.from(values, dtype: @dtype, shape:), Model.of(values, shape)]
  end

  def add(array, shape, &) = @pool << [array, Model.of(indices(shape).map(&), shape)]

  def rounded(x) = @dtype == :int32 ? [x.to_i].pack("l").unpack1("l") : single(x)

  def compute(operator, x, y)
    @dtype == :int32 && y.zero? && %i[/ %].include?(operator) ? 0 : rounded(x.send(operator, y))
  end

  def partner(shape)
    pick(@pool.select { |_, model| model.shape.reverse.zip(shape.reverse).all? { |n, m| m && [1, m].include?(n) } })
  end

  def combine(a, left)
    b, right = partner(left.shape)
    operator = pick(OPERATORS[@dtype])
    return add(b.send(operator, a), left.shape) { |i| compute(operator, right[i], left[i]) } if rng.rand(2).zero?

    add(a.send(operator, b), left.shape) { |i| compute(operator, left[i], right[i]) }
  end

  def scale(a, model)
    number = rounded(rng.rand(-9.0..9.0))
    operator = pick(OPERATORS[@dtype])
    add(number.send(operator, a), model.shape) { |i| compute(operator, number, model[i]) }
  end

  # Long enough to be cut, with two values that each need the other.
  def chain(a, model)
    turns = rng.rand(5..30)
    b = a
    turns.times { a -= (b += a) / 3 }
    pairs = model.values.map do |x|
      y = x
      turns.times { x = compute(:-, x, compute(:/, y = compute(:+, y, x), 3)) }
      [x, y]
    end
    [a, b].zip(pairs.transpose) { |array, values| @pool << [array, Model.of(values, model.shape)] }
  end

  def view(a, model)
    runs = model.shape.map do |n|
      pick([0...n, 0...n, (n - 1).step(0, -1), (0...n) % 2, [1, n - 1].min...n, rng.rand(n).step(n - 1, n)])
    end
    @pool << [a[*runs], Model.new(model.cells, combinations(runs).map { model.at(_1) }, runs.map(&:size))]
  end

  def combinations(lists) = lists.first.to_a.product(*lists.drop(1).map(&:to_a))

  def transpose(a, model)
    axes = [*0...a.ndim].shuffle(random: rng)
    shape = model.shape.values_at(*axes)
    places = indices(shape).map { |index| model.at(Array.new(axes.size) { index[axes.index(_1)] }) }
    @pool << [a.transpose(*axes), Model.new(model.cells, places, shape)]
  end

  def reshape(a, model)
    rest = a.size
    shape = Array.new(rng.rand(3)) { pick((1..rest).select { (rest % _1).zero? }).tap { rest /= _1 } } << rest
    @pool << [a.reshape(*shape), Model.of(model.values, shape)]
  end

  def lookup(a, model)
    lists = model.shape.map { |n| 0...n }
    lists[rng.rand(a.ndim)].then { |all| lists[lists.index(all)] = random_list(3, all) }
    given = lists.map { |list| list.is_a?(Array) && rng.rand(2).zero? ? array(list) + 0 : list }
    @pool << [a[*given], Model.of(combinations(lists).map { model[_1] }, lists.map(&:size))]
  end

  # The reduction of some axes, which stay with length 1.
  def reduced(a, model)
    axes = [*0...a.ndim].sample(rng.rand(1..a.ndim), random: rng).sort
    name = pick(%i[sum max min argmax])
    shape = model.shape.each_with_index.map { |n, axis| axes.include?(axis) ? 1 : n }
    groups = indices(model.shape).group_by { |index| index.reject.with_index { |_, axis| axes.include?(axis) } }
    values = groups.values.map do |group|
      group.map { model[_1] }.then { |row| rounded(name == :argmax ? row.index(row.max) : row.send(name)) }
    end
    [a.send(name, axis: axes, keepdims: true).cast(@dtype), Model.of(values, shape)]
  end

  def reduce(a, model) = @pool << reduced(a, model)

  def centre(a, model)
    b, totals = reduced(a, model)
    add(a - b, model.shape) { |i| compute(:-, model[i], totals[i]) }
  end

  def multiply(a, left)
    return if a.ndim < 2

    inner = left.shape.last
    b, right = pick(@pool.select { |_, model| model.shape[..-2] == [inner] } << fresh([inner, 1]))
    add(a.dot(b), [*left.shape[..-2], right.shape.last]) do |*rows, column|
      rounded((0...inner).sum { |k| left[[*rows, k]] * right[[k, column]] })
    end
  end

  def write(model, values) = model.places.zip(values) { |place, x| model.cells[place] = x }

  def assign(a, target)
    b, source = partner(target.shape)
    a[false] = b
    write(target, indices(target.shape).map { source[_1] })
  end

  def update(a, target)
    b, source = partner(target.shape)
    a.store(a + b)
    write(target, indices(target.shape).map { compute(:+, target[_1], source[_1]) })
  end

  def scatter(a, model)
    chosen = random_list(3, 0...a.size)
    a[pick([chosen, array(chosen)])] = [1, 2, 3]
    chosen.zip([1, 2, 3]) { |position, x| model.cells[model.places[position]] = rounded(x) }
  end

  def mask(a, model)
    a[a > 2] = 1
    write(model, model.values.map { |x| x > 2 ? rounded(1) : x })
  end

  def poke(a, model)
    position = rng.rand(a.size)
    a[position] = 5
    model.cells[model.places[position]] = rounded(5)
  end

  def release(a, model)
    a.free
    @pool.reject! { |_, other| other.cells.equal?(model.cells) }
    @pool << fresh
  end

  def evaluate(a, _) = a.evaluate

  def element(a, model) = rng.rand(a.size).then { assert_same_values model.values[_1], a[_1], @log.inspect }

  def check(a, model)
    assert_equal model.shape, a.shape
    assert_equal model.values.sum, a.sum, @log.inspect if @dtype == :int32 && rng.rand(8).zero?
    assert_same_values model.values, a.to_a.flatten, @log.inspect
  end
end
