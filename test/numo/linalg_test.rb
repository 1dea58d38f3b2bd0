# frozen_string_literal: true

require_relative "numo_helper"

class NumoLinalgTest < NumoTest
  TYPES = [DFloat, SFloat, DComplex].freeze

  def test_solving
    TYPES.each do |type|
      a = regular(type)
      b = narray(5, 2, type:)
      factors, swaps = Linalg.lu_fact(a)
      assert_as_numpy "*[np.linalg.solve(m, b) for m in [a, a, a.conj().T]], " \
                      "*[np.linalg.inv(a)] * 2, *np.linalg.slogdet(a)",
                      [Linalg.solve(a, b), Linalg.lu_solve(factors, swaps, b),
                       Linalg.lu_solve(factors, swaps, b, trans: "C"),
                       Linalg.inv(a), Linalg.lu_inv(factors, swaps), *Linalg.slogdet(a)], 9, a:, b: b
      assert_as_numpy "np.linalg.det(a), np.linalg.cond(a), np.linalg.matrix_power(a, -2), np.linalg.norm(a, np.inf)",
                      [Linalg.det(a), Linalg.cond(a), Linalg.matrix_power(a, -2), Linalg.norm(a, "inf")], 9, a:
    end
  end

  def test_hermitian_matrices_are_read_from_their_upper_triangle
    TYPES.each do |type|
      a, b = Array.new(2) { regular(type).then { _1.dot(_1.transpose.conj) } }
      upper = a.triu + narray(5, 5, type:).tril(-1)
      v = narray(5, type:)
      results = [Linalg.cholesky(upper), Linalg.cho_solve(Linalg.cho_fact(upper), v),
                 Linalg.solve(upper, v, driver: "pos"),
                 Linalg.cho_inv(Linalg.cho_fact(upper)).triu, Linalg.eigvalsh(upper, b, vals_range: 1...3)]
      assert_as_numpy "linalg.cholesky(a), *[np.linalg.solve(a, v)] * 2, " \
                      "np.triu(np.linalg.inv(a)), linalg.eigvalsh(a, b)[1:3]",
                      results, 9, a:, b:, v: v
      values, vectors = Linalg.eigh(upper, b)
      assert_as_numpy "a @ x", b.dot(vectors) * values, 9, a:, x: vectors
    end
  end

  def test_factors_come_in_the_order_and_the_shapes_of_numo
    a = narray(5, 3)
    s, u, vt = Linalg.svd(a, job: "S")
    shapes = [*Linalg.svd(a), *Linalg.qr(a), *Linalg.qr(a, mode: "economic"), Linalg.qr(a, mode: "r")].map(&:shape)
    assert_equal [[3], [5, 5], [3, 3], [5, 5], [5, 3], [5, 3], [3, 3], [5, 3]], shapes
    assert_as_numpy "a, a, a, np.linalg.pinv(a), *np.linalg.lstsq(a, a[:, 0] ** 2)",
                    [(u * s).dot(vt), Linalg.qr(a).reduce(:dot), Linalg.lu(a, permute_l: true).reduce(:dot),
                     Linalg.pinv(a),
                     *Linalg.lstsq(a, a[true, 0]**2)], 99, a:
  end

  def test_eigenvectors_on_both_sides
    a = narray(4, 4)
    values, left, right = Linalg.eig(a, left: true)
    assert_as_numpy "a @ r, l.conj().T @ a",
                    [right * values, (left.conj * values).transpose], 999, a:, r: right, l: left
    assert_equal [DComplex, NilClass, DComplex], Linalg.eig(DFloat.eye(2)).map(&:class)
  end

  def test_mistakes
    assert_raises_with(Linalg::LapackError, /singular/) { Linalg.inv(DFloat.ones(2, 2)) }
    assert_raises_with(Linalg::LapackError, /positive definite/) { Linalg.cholesky(-DFloat.eye(2)) }
    [-> { Linalg.det(DFloat.ones(2, 3)) }, -> { Linalg.svd(DFloat[1]) },
     -> { Linalg.solve(DFloat.eye(2), [1]) }].each do |misuse|
      assert_raises(NArray::ShapeError, &misuse)
    end
  end

  private

  def regular(type) = narray(5, 5, type:) + (type.eye(5).flipud * 9)
end
