# frozen_string_literal: true

require_relative "science_helper"

class MatrixFunctionsTest < ScienceTest
  def test_lu_has_the_pivots_of_lapack
    [[1, 1], [6, 6], [7, 3], [3, 7], [size(150, 9)] * 2].product(%i[float32 float64]) do |shape, dtype|
      a = sample(*shape, dtype:)
      if dtype == :float64
        assert_numpy "*linalg.lu(a), *linalg.lapack.dgetrf(a)[:2]",
                     [*Linalg.lu(a), *Linalg.lu_factor(a)], 99, a:
      end
      assert_numpy "a", Linalg.lu(a).reduce(:dot), 9, a:
    end
  end

  def test_lu_of_singular_complex_and_empty_matrices
    [array([[0, 1, 2], [0, 3, 4], [0, 6, 8]], :float64), sample(4, 5, dtype: :complex128), sample(0, 3)].each do |a|
      assert_numpy "a", Linalg.lu(a).reduce(:dot), 9, a:
    end
  end

  def test_ldl_is_that_of_scipy
    [1, 2, 7].product([true, false]) do |side, lower|
      a = sample(side, side).then { _1 + _1.transpose }
      a.diagonal.store(a.diagonal / 20)
      assert_numpy "linalg.ldl(a, #{lower ? 1 : 0})", Linalg.ldl(lower ? a.tril : a.triu, lower:), 99, a:
    end
    a = sample(5, 5, dtype: :complex128).then { _1 + _1.transpose.conj }
    l, d, = Linalg.ldl(a)
    assert_numpy "a", l.dot(d).dot(l.transpose.conj), 99, a:
  end

  def test_functions_of_matrices
    WIDE.each do |dtype|
      a = sample(2, 4, 4, dtype:) + (DeviceArray.eye(4, dtype:) * 5)
      assert_numpy "linalg.expm(a), linalg.expm(a / 99), *[np.linalg.matrix_power(a, k) for k in [0, 5, -1]]",
                   [Linalg.expm(a), Linalg.expm(a / 99), *[0, 5, -1].map { Linalg.matrix_power(a, _1) }], 9, a: a
      assert_numpy "[np.linalg.cond(a, k) for k in [2, -2, 1]]", [nil, -2, 1].map { Linalg.cond(a, _1) }, 99, a:
    end
    assert_equal INF, Linalg.cond([[1, 1], [1, 1]], 1)
  end

  def test_ranges_and_null_spaces
    a = sample(6, 2).dot(sample(2, 5))
    assert_numpy "[b @ b.T for b in [linalg.orth(a), linalg.null_space(a)]]",
                 [Linalg.orth(a), Linalg.null_space(a)].map { _1.dot(_1.transpose) }, 999, a:
  end
end
