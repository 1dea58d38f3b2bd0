# frozen_string_literal: true

require_relative "science_helper"

class LinalgTest < ScienceTest
  SHAPES = [[1, 1], [2, 2], [7, 7], [2, 3, 5, 5], [0, 0], [0, 3, 3], [2, 0, 0]].freeze
  OBLONG = [[7, 3], [3, 7], [4, 1], [1, 4], [3, 6, 4], [2, 4, 6], [5, 5], [3, 0], [0, 3]].freeze

  def test_solve_inv_and_determinants
    squares do |a|
      b = sample(*a.shape[...-1], 3, dtype: a.dtype)
      v = sample(a.shape.last, dtype: :int8)
      results = [Linalg.solve(a, b), Linalg.solve(a, v), Linalg.inv(a), *Linalg.slogdet(a)]
      assert_numpy "(np.linalg.solve(a, b), np.linalg.solve(a, v[:, None])[..., 0], np.linalg.inv(a), " \
                   "*np.linalg.slogdet(a))",
                   results, 10, a:, b:, v: v
      assert_numpy "np.linalg.det(a)", Linalg.det(a), 10, a: a if a.shape.last < 10
      assert_equal [a.dtype] * 3, results.first(3).map(&:dtype)
    end
  end

  def test_batches_broadcast_in_solve
    a = regular(2, 1, 4, 4, dtype: :float64)
    b = sample(3, 4, 2)
    assert_numpy "np.linalg.solve(a, np.broadcast_to(b, (2, 3, 4, 2)))", Linalg.solve(a, b), a:, b:
  end

  def test_cholesky_reads_one_triangle
    squares do |m|
      a = m.dot(adjoint(m))
      junk = sample(*a.shape, dtype: a.dtype)
      results = [Linalg.cholesky(a.tril + junk.triu(1)), Linalg.cholesky(a.triu + junk.tril(-1), upper: true)]
      assert_numpy "np.linalg.cholesky(a), np.linalg.cholesky(a).swapaxes(-1, -2).conj()", results, 10, a:
    end
  end

  def test_qr
    oblongs do |a|
      %i[reduced complete].each do |mode|
        q, r = Linalg.qr(a, mode:)
        expected_q, expected_r = numpy("tuple(np.linalg.qr(a, '#{mode}'))", a:)
        assert_equal expected_q.shape, q.shape
        assert_agree(*(a.complex? ? [expected_r.abs, r.abs] : [expected_r, r]), 10)
        assert_predicate r.diagonal.imag, :none?
        assert_numpy "a, np.broadcast_to(np.eye(q.shape[-1]), #{[*a.shape[...-2], *[q.shape.last] * 2]})",
                     [q.dot(r), adjoint(q).dot(q)], 10, a:, q:
      end
      assert_agree Linalg.qr(a).last, Linalg.qr(a, mode: :r)
    end
  end

  def test_svd
    oblongs do |a|
      [true, false].each do |full_matrices|
        u, s, vh = Linalg.svd(a, full_matrices:)
        expected = numpy("tuple(np.linalg.svd(a, #{full_matrices.to_s.capitalize}))", a:)
        assert_equal expected.map { [_1.shape, _1.dtype] }, [u, s, vh].map { [_1.shape, _1.dtype] }
        [s, Linalg.svdvals(a)].each { assert_agree expected[1], _1, 10 }
        k = s.shape.last
        assert_agree a, (u[false, 0...k] * s.expand_dims(-2)).dot(vh[false, 0...k, true]), 10
        [u, adjoint(vh)].each { assert_orthonormal _1 }
      end
    end
  end

  def test_eigh_reads_one_triangle
    squares do |a|
      { "L" => a.tril(-1), "U" => a.triu(1) }.each do |uplo, half|
        whole = half + adjoint(half) + a.diagonal.real.diag
        given = a - a.diagonal.diag + a.diagonal.real.diag
        values, vectors = Linalg.eigh(given, uplo:)
        assert_numpy "(np.linalg.eigvalsh(a, '#{uplo}'),) * 2", [values, Linalg.eigvalsh(given, uplo:)], 10, a: given
        assert_agree whole.dot(vectors), vectors * values.expand_dims(-2), 10
        assert_orthonormal vectors
      end
    end
  end

  def test_eig
    squares do |a|
      values, vectors = Linalg.eig(a)
      nearest = "np.abs(w[..., None] - np.linalg.eigvals(a)[..., None, :]).min(-2, initial=9).max(initial=0) + 1"
      [values, Linalg.eigvals(a)].each { assert_numpy nearest, 1.0, 200, a:, w: _1 }
      assert_agree a.dot(vectors), vectors * values.expand_dims(-2), 20
      assert_agree values.abs.new_ones, Linalg.norm(vectors, axis: -2), 10
    end
    assert_equal %i[float64 complex128], [[[2, 1], [0, 3]], [[0, 1], [-1, 0]]].map { Linalg.eig(_1).last.dtype }
  end

  def test_least_squares_pseudo_inverses_and_ranks
    [[9, 4], [4, 9], [5, 5]].product(WIDE, [true, false]) do |shape, dtype, is_full|
      a = sample(*shape, dtype:)
      a[true, 0] = a[true, 1] * 2 if !is_full && shape.first >= shape.last
      [sample(shape.first, dtype:), sample(shape.first, 2, dtype:)].each do |b|
        assert_numpy "np.linalg.lstsq(a, b, 1e-5)", Linalg.lstsq(a, b), 500, a:, b:
      end
      assert_numpy "np.linalg.pinv(a, 1e-5), np.linalg.matrix_rank(a)", [Linalg.pinv(a), Linalg.matrix_rank(a)], 500, a:
    end
    a = sample(3, 6, 2)
    b = sample(6)
    assert_numpy "np.linalg.pinv(a) @ b, np.linalg.matrix_rank(a, 2.0), np.linalg.pinv(a[:, :0])",
                 [Linalg.lstsq(a, b).first, Linalg.matrix_rank(a, tol: 2), Linalg.pinv(a[true, 0...0, true])], 100, a:,
                                                                                                                    b:
  end

  def test_norms
    a = sample(3, 4, 5, dtype: %i[float64 complex128 int16].sample(random: rng))
    python = { nil => "None", INF => "np.inf", -INF => "-np.inf", fro: "'fro'", nuc: "'nuc'" }
    vectors = [nil, 0, 1, 2, 3, -1, 0.5, INF, -INF].product([0, -1])
    [*vectors, *[nil, :fro, :nuc, 1, -1, 2, -2, INF, -INF].product([[1, 2], [2, 0]])].each do |ord, axis|
      keepdims = rng.rand < 0.5
      assert_numpy "np.linalg.norm(a, #{python.fetch(ord, ord)}, #{axis.to_s.tr("[]", "()")}, " \
                   "#{keepdims.to_s.capitalize})",
                   Linalg.norm(a, ord, axis:, keepdims:), a:
    end
    assert_numpy "np.linalg.norm(a), np.linalg.norm(a[0], 2)", [Linalg.norm(a), Linalg.norm(a[0, false], ord: 2)], a: a
    assert_equal [5.0, 0.0], [Linalg.norm([3, 4]), Linalg.norm([], INF)]
  end

  def test_a_singular_matrix_says_so
    WIDE.product([[[1, 2], [2, 4]], [[1, 2, 3], [4, 5, 6], [7, 8, 9]], [[0]], [[0, 1], [0, 2]]]) do |dtype, rows|
      a = array(rows, dtype)
      assert_raises_with(Linalg::SingularMatrixError, /the matrix is singular/, /lstsq/) { Linalg.inv(a) }
      assert_in_delta 0, Linalg.det(a).abs, 1e-4
    end
    batch = DeviceArray.zeros(2, 3, 2, 2).eye.tap { _1[1, 2, false] = 1 }
    assert_raises_with(Linalg::SingularMatrixError, /matrix \[1, 2\] of the batch/) { Linalg.solve(batch, [1, 1]) }
    assert_equal [[0.0, -INF], [1, 1, 0]], [Linalg.slogdet([[1, 1], [1, 1]]), Linalg.det(batch)[1, true].to_a]
  end

  def test_bad_scaling_is_not_singularity
    assert_all_close [1e20, 1e-20], Linalg.solve([[1e-20, 0], [0, 1e20]], [1, 1])
    a = sample(5, 5)
    [1e-170, 1e170].each do |scale|
      assert_numpy "np.linalg.svd(a)[1], np.linalg.eigvalsh(a), np.abs(np.linalg.qr(a)[1]), " \
                   "np.sort(abs(np.linalg.eigvals(a)))",
                   [Linalg.svdvals(a * scale), Linalg.eigvalsh(a * scale), Linalg.qr(a * scale).last.abs,
                    Linalg.eigvals(a * scale).abs.sort].map { _1 / scale }, 100, a:
    end
  end

  def test_matrices_of_low_rank
    n = size(150, 20)
    [DeviceArray.zeros(n, n), DeviceArray.ones(n, n), DeviceArray.eye(n),
     sample(n, 3).then { _1.dot(_1.transpose) }].each do |a|
      u, s, vh = Linalg.svd(a)
      q, r = Linalg.qr(a)
      w, v = Linalg.eigh(a)
      assert_numpy "a, a, a, np.linalg.matrix_rank(a)",
                   [(u * s).dot(vh), q.dot(r), (v * w).dot(v.transpose), Linalg.matrix_rank(a)], a: a
      [u, q, v].each { assert_orthonormal _1 }
      values, vectors = Linalg.eig(a)
      assert_operator (a.dot(vectors) - (vectors * values)).abs.max(nan: true), :<=, 1e-9
    end
  end

  def test_other_mistakes
    assert_raises_with(Linalg::NotPositiveDefiniteError, /order 2/) { Linalg.cholesky([[1, 2], [2, 1]]) }
    assert_raises_with(Linalg::NotPositiveDefiniteError, /matrix \[1\]/) { Linalg.cholesky([[[1]], [[-1]]]) }
    %i[svd eig eigh pinv].each do |name|
      assert_raises_with(Linalg::Error,
                         /NaN/) { Linalg.send(name, [[1, 0], [NAN, 1]]) }
    end
    assert_raises_with(ArgumentError, /square.*\[2, 3\]/) { Linalg.det(sample(2, 3)) }
    assert_raises_with(ArgumentError, /needs a matrix/) { Linalg.qr([1, 2]) }
    assert_raises_with(ArgumentError, /vector of 2/) { Linalg.solve(sample(2, 2), sample(3)) }
    assert_raises_with(ArgumentError, /no norm of order 3/) { Linalg.norm(sample(2, 2), 3) }
    assert_raises_with(CUStandardError, /graph/) { sample(2, 2).then { |a| CUGraph.capture { Linalg.inv(a) } } }
  end

  private

  def adjoint(a) = a.conj.swapaxes(-1, -2)

  def regular(*shape, dtype:)
    sample(*shape, dtype:) + (DeviceArray.eye(shape.last, dtype:) * 3 * Math.sqrt(shape.last + 2))
  end

  def squares = [*SHAPES, [size(130, 12)] * 2].product(WIDE) { |shape, dtype| yield regular(*shape, dtype:) }

  def oblongs = [*OBLONG, size([150, 70], [14, 9])].product(WIDE) { |shape, dtype| yield sample(*shape, dtype:) }

  def assert_orthonormal(columns)
    products = adjoint(columns).dot(columns)
    assert_agree products.new_zeros.eye, products, 10
  end
end
