# frozen_string_literal: true

require_relative "array_helper"

class ArrayPropertyTest < ArrayTest
  # A view in plain Ruby: the places in `cells` of its elements, in row-major order.
  Model = Struct.new(:cells, :places, :shape) do
    def self.of(values, shape) = new(values, [*0...values.size], shape)
    def values = cells.values_at(*places)
    def at(index) = places[index.last(shape.size).zip(shape).reduce(0) { |flat, (i, n)| (flat * n) + (n == 1 ? 0 : i) }]
  end

  OPERATORS = { int32: %i[+ - * / % ^], float32: %i[+ - * /] }.freeze
  SIDE = 4

  OPERATORS.each_key do |dtype|
    define_method(:"test_random_#{dtype}_programs_agree_with_ruby") do
      @dtype = dtype
      Integer(ENV.fetch("SGC_ARRAY_PROGRAMS", 3)).times { run_program }
    end
  end

  private

  # Results are read only now and then, so that most are still pending when their inputs change.
  def run_program
    @pool = Array.new(3) { fresh }
    @log = []
    30.times do
      step = pick(%i[combine combine combine scale view view assign assign scatter poke release check])
      @log << step
      send(step)
    end
    @pool.each { |pair| verify(*pair) }
  end

  def pick(choices) = choices.sample(random: rng)

  def fresh
    values = random_list(SIDE * SIDE).map { |x| rounded(x / 7.0) }
    [DeviceArray.from(values, dtype: @dtype, shape: [SIDE, SIDE]), Model.of(values, [SIDE, SIDE])]
  end

  def rounded(x) = @dtype == :int32 ? [x.to_i].pack("l").unpack1("l") : single(x)

  def compute(operator, x,
              y)
    @dtype == :int32 && y.zero? && %i[/ %].include?(operator) ? 0 : rounded(x.send(operator, y))
  end

  def partner(shape)
    pick(@pool.select do |_, model|
           model.shape.reverse.zip(shape.reverse).all? do |n, m|
             m && [1, m].include?(n)
           end
         end)
  end

  def combine
    a, left = pick(@pool)
    b, right = partner(left.shape)
    operator = pick(OPERATORS[@dtype])
    values = indices(left.shape).map { |i| compute(operator, left.cells[left.at(i)], right.cells[right.at(i)]) }
    @pool << [a.send(operator, b), Model.of(values, left.shape)]
  end

  def scale
    a, model = pick(@pool)
    number = rounded(rng.rand(-9.0..9.0))
    operator = pick(OPERATORS[@dtype])
    @pool << [number.send(operator, a), Model.of(model.values.map { |x| compute(operator, number, x) }, model.shape)]
  end

  def view
    a, model = pick(@pool)
    return @pool << transposed(a, model) if rng.rand(3).zero?

    runs = model.shape.map { |n| pick([0...n, (n - 1).step(0, -1), (0...n) % 2, rng.rand(n).step(n - 1, n)]) }
    places = runs.first.to_a.product(runs.last.to_a).map { |index| model.at(index) }
    @pool << [a[*runs], Model.new(model.cells, places, runs.map(&:size))]
  end

  def transposed(array, model)
    shape = model.shape.reverse
    [array.transpose, Model.new(model.cells, indices(shape).map { |index| model.at(index.reverse) }, shape)]
  end

  def assign
    a, target = pick(@pool)
    b, source = partner(target.shape)
    a[true, true] = b
    target.places.zip(indices(target.shape).map do |i|
                        source.cells[source.at(i)]
                      end) { |place, x| target.cells[place] = x }
  end

  def scatter
    a, model = pick(@pool)
    chosen = random_list(3, 0...a.size)
    a[chosen] = [1, 2, 3]
    chosen.zip([1, 2, 3]) { |position, x| model.cells[model.places[position]] = rounded(x) }
  end

  def poke
    a, model = pick(@pool)
    position = rng.rand(a.size)
    a[position] = 5
    model.cells[model.places[position]] = rounded(5)
  end

  def release
    a, model = pick(@pool)
    a.free
    @pool.reject! { |_, other| other.cells.equal?(model.cells) }
    @pool << fresh
  end

  def check = verify(*pick(@pool))

  def verify(array, model)
    assert_equal model.shape, array.shape
    assert_equal model.values.sum, array.sum, @log.inspect if @dtype == :int32 && rng.rand(8).zero?
    assert_same_values model.values, array.to_a.flatten, @log.inspect
  end
end
