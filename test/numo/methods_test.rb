# frozen_string_literal: true

require_relative "numo_helper"

# Each method, on every kind of type and view, against NumPy.
class NumoMethodsTest < NumoTest
  AXES = [nil, 0, -1, [0, 2], [1, 2], [0, 1, 2]].freeze

  def test_reductions
    some(NUMBERS).product(AXES) do |type, axis|
      a = narray(3, 4, 2, type:)
      along = "axis=#{axis ? "tuple(#{[*axis]})" : "None"}"
      results = [a.sum(axis:), a.mean(axis:), a.var(axis:), a.stddev(*axis, keepdims: true), a.rms(axis:)]
      assert_as_numpy "a.sum(#{along}), a.mean(#{along}), a.var(#{along}, ddof=1), " \
                      "a.std(#{along}, ddof=1, keepdims=True), (abs(a * 1.0) ** 2).mean(#{along}) ** 0.5", results, 9,
                      a:
    end
  end

  def test_positions_of_extremes_and_sorting
    some(REALS).product(AXES) do |type, axis|
      a = narray(3, 4, 2, type:)
      along = "axis=#{axis ? "tuple(#{[*axis]})" : "None"}"
      results = [a.min(axis:), a[a.min_index(axis:)], a[a.max_index(axis:, keepdims: true)], a.ptp(axis:)]
      assert_as_numpy "a.min(#{along}), a.min(#{along}), a.max(#{along}, keepdims=True), np.ptp(a, #{along})",
                      results, a: a
      assert_equal a.sort(axis:), a[a.sort_index(axis:)]
    end
  end

  def test_work_across_two_axes_of_three
    a = narray(3, 4, 2, type: Int32)
    rows = "a.transpose(1, 0, 2).reshape(4, 6)"
    back = ".reshape(4, 3, 2).transpose(1, 0, 2)"
    assert_as_numpy "np.sort(#{rows})#{back}, #{rows}.cumsum(1)#{back}, #{rows}.argmax(1)",
                    [a.sort(0, 2), a.cumsum(axis: [0, 2]), a.argmax(axis: [0, 2])], a:
  end

  def test_division_truncates
    some(REALS).each do |type|
      a = narray(5, 3, type:)
      b = narray(3, type:).dup.tap { _1[_1.eq(0)] = 7 }
      assert_as_numpy "np.fmod(a, b), np.round((a - np.fmod(a, b)) / b).astype(a.dtype), np.fmod(a, b)",
                      [a % b, *a.divmod(b)], a:, b: b
      assert_equal a.divmod(b).first, a / b if INTEGERS.include?(type)
    end
    [-> { Int32[1] / Int32[0] }, -> { Int8[1] % 0 }, -> { UInt8[0].reciprocal }, -> { 1 / Int64[2, 0] }].each do |work|
      assert_raises(ZeroDivisionError, &work)
    end
  end

  def test_casts_wrap
    assert_narray UInt8, [44, 255, 2], UInt8.cast(DFloat[300.7, -1, 2.9])
    assert_narray Int8, [44, -1, -128], Int8[300, 255, 128]
    assert_narray UInt64, [(2**64) - 1, 2**63], UInt64.cast(DFloat[-1, 2.0**63])
    assert_narray UInt8, [1, 255], UInt8[1, 2].tap { _1[1] = DFloat[-1] }
    assert_equal [44, 144], [UInt8[100, 200].mulsum(UInt8[1, 1]), UInt8[200].dot(UInt8[2])]
    assert_raises(RangeError) { Int32[2**31] }
    assert_raises(NArray::CastError) { DFloat.cast(DComplex[1]) }
  end

  def test_editing_and_turning
    some(NUMBERS).each do |type|
      a = narray(3, 4, type:)
      b = narray(3, 2, type:)
      assert_as_numpy "np.insert(a, [3, 1], b, 1), np.insert(a, 1, b.T, 1), " \
                      "np.insert(a, -1, 5), np.delete(a, [0, -1], 1)",
                      [a.insert([3, 1], b, axis: 1), a.insert(1, b.transpose, axis: 1), a.insert(-1, 5),
                       a.delete([0, -1], 1)], a:, b: b
      assert_as_numpy "*[np.rot90(a, k) for k in range(-1, 4)], np.kron(a, b), np.diff(a, 2), *np.array_split(a, 3, 1)",
                      [*(-1..3).map { a.rot90(_1) }, a.kron(b), a.diff(2), *a.hsplit(3)], a:, b: b
      assert_as_numpy "a.repeat([2, 0, 1], 0), np.tile(a, (2, 1, 2)), a.diagonal(-1), np.trace(a, 1), np.tril(a, 1)",
                      [a.repeat([2, 0, 1], axis: 0), a.tile(2, 1, 2), a.diagonal(-1), a.trace(1), a.tril(1)], a:
    end
  end

  def test_products_and_covariances
    a = narray(2, 3, 4)
    b = narray(4, 5, type: Int16)
    v = narray(4, type: SComplex)
    assert_as_numpy "a @ b, a @ v, v @ b, np.einsum('ijk,k->ij', a, v), a[..., None] * v, 2 * a @ b + 3",
                    [a.dot(b), a.dot(v), v.dot(b), a.inner(v), a.outer(v),
                     a.gemm(b, DFloat.ones(5), alpha: 2, beta: 3)], a:, b:, v: v
    m = narray(3, 5)
    weights = { fweights: [1, 2, 1, 3, 1], aweights: [0.5, 1, 2, 1, 1] }
    assert_as_numpy "np.cov(m, b, ddof=0), np.cov(m, fweights=[1, 2, 1, 3, 1], aweights=[0.5, 1, 2, 1, 1])",
                    [m.cov(b, ddof: 0), m.cov(**weights)], m:, b:
  end

  def test_counts_along_the_last_axis
    a = narray(2, 9, type: UInt8)
    assert_as_numpy "np.array([np.bincount(row, minlength=12) for row in a])", a.bincount(minlength: 12), a:
  end

  def test_objects_do_as_numbers_do
    a = narray(3, 4, 2, type: Int64)
    calls = [[:+, a[0, true, true]], [:**, 2], [:lt, 1], [:clip, -2, 3], [:abs], [:sign], [:transpose, 1, 0, 2],
             [:tile, 2],
             [:repeat, 2], [:triu], [:diagonal], [:diag], [:insert, 1, 5], [:delete, 1, 1], [:reshape, 6, 4], [:diff],
             [:dot, narray(2, 3, type: Int8)], [:kron, [1, 2]], [:poly, 1, 2], [:argsort], [:rot90], [:eq, a.reverse]]
    calls += %i[sum prod min max ptp argmin max_index cumsum].product([0, [1, 2], nil])
    calls.each do |name, *arguments|
      expected, actual = [a, RObject.cast(a)].map { _1.public_send(name, *arguments) }
      assert_equal(*[expected, actual].map { _1.is_a?(NArray) ? _1.to_a : _1 }, name)
    end
    assert_in_delta a.stddev, RObject.cast(a).stddev, 1e-12
  end

  def test_objects_of_any_kind
    words = NArray[%w[b a], %w[a c]]
    words[words.eq("a")].store("é")
    assert_narray RObject, [%w[b é], %w[é c]], Marshal.load(Marshal.dump(words))
    assert_narray RObject, [2**70, Rational(3, 2)], NArray[2**69, Rational(3, 4)] * 2
    assert_narray RObject, [[1], nil], RObject.new(2).fill(nil).tap { _1[0] = [1] }
  end

  def test_nested_data
    assert_narray DFloat, [[1, 0, 0], [2, 3, 4], [5, 6, 0]], DFloat[1, [2..4], Int8[5, 6]]
    assert_narray DFloat, [0, 0.5, 1], NArray[(0..1).step(0.5)]
    assert_narray Int32, [[1, 2, 0], [0, 0, 0]], Int32.ones(2, 3).store([[1, 2]])
    assert_narray DFloat, [[*0..19]] * 2, NArray[Int8.new(20).seq, DFloat.new(20).seq]
    assert_equal [Int64, Bit, RObject, [2, 0]],
                 [*[[2**40], [nil], [:a]].map { NArray.array_type(_1) }, DFloat[[], []].shape]
    assert_predicate DFloat[nil][0], :nan?
    assert_raises(NArray::DimensionError) { DFloat.cast([].tap { _1 << _1 }) }
  end

  def test_in_place_work_reaches_the_array
    a = DFloat[[1, 4], [9, 16]]
    NMath.sqrt(a[1, true].inplace)
    assert_predicate 10 - a[true, 0].inplace, :inplace?
    a[[1]].inplace.map { _1 * 2 }
    DFloat[1, 1].gemm(DFloat.eye(2), a[1, true].inplace, beta: 1)
    assert_narray DFloat, [[9, 8], [8, 5]], a
    assert_narray Int32, [1], Int32[1].tap { _1.inplace + 0.5 }
  end

  def test_bytes
    (NUMBERS + [Bit]).each do |type|
      a = narray(3, 5, type:)
      assert_equal [a, a, a], [type.from_binary(a.to_binary, [3, 5]), a.to_network.to_host,
                               Marshal.load(Marshal.dump(a))]
    end
    assert_equal ["\0\1".b, true, "\5".b],
                 [Int16[1].hton.to_binary, Int16[1].hton.dup.byte_swapped?, Bit[1, 0, 1].to_binary]
  end

  def test_what_numo_has_dumped_loads
    dump = "\x04\bU:\x10Numo::Int16[\ti\x06[\x06i\ai\x00\"\t\x01\x00\x02\x00".b
    assert_narray Int16, [1, 2], Marshal.load(dump) # rubocop:disable Security/MarshalLoad
  end

  def test_random_numbers_follow_the_seed_and_the_bounds
    draw = lambda {
      NArray.srand(3) || [SFloat.new(400).rand(2, 3), Int8.new(400).rand(-2, 3),
                          DComplex.new(400).rand_norm(5i)]
    }
    floats, integers, complexes = draw.call
    assert_equal [floats, integers, complexes], draw.call
    assert_equal [[2, 2], [-2, 2]], [floats.minmax.map(&:floor), integers.minmax]
    assert_in_delta 0, (complexes.mean - 5i).abs, 0.3
  end

  def test_inspect
    assert_equal "Numo::Int32#shape=[100]\n[#{[*0..20].join(", ")}, ...]", Int32.new(100).seq.inspect
    assert_equal "Numo::DFloat(view)#shape=[2,1,2]\n[[[0, 0.5]], \n [[1, 1.5]]]",
                 DFloat.new(2, 1, 2).seq(0, 0.5).view.inspect
    assert_equal "Numo::RObject#shape=[2]\n[\"a\", nil]", RObject["a", nil].inspect
    assert_match(/freed/, DFloat[1].tap(&:free).inspect)
  end

  def test_mistakes
    a = DFloat.new(2, 3).seq
    { NArray::ShapeError => [-> { a[Bit[1, 0]] }, -> { a[0, true] = DFloat[1, 2] }, -> { a[0, true] = [1] * 4 },
                             -> { DFloat[].sum }],
      RangeError => [-> { a[7..8] }, -> { a[0, 1..3] = 1 }],
      IndexError => [-> { a[[6]] }, -> { a["x"] }, -> { a[2, 0] = 1 }],
      FrozenError => [-> { a.dup.freeze[0, true].fill(1) }, -> { a.dup.freeze[0] = 1 }],
      TypeError => [-> { DFloat["x"] }],
      NArray::OperationError => [-> { a.clip(2, 1) }], NArray::CastError => [-> { a + Object.new }],
      NotImplementedError => [-> { Numo::Struct.new { int8 :x } }] }.each do |error, misuses|
      misuses.each { assert_raises(error, &_1) }
    end
    assert_equal [*0..5], a.flatten.to_a
  end
end
