# frozen_string_literal: true

require_relative "science_helper"

class ProductsTest < ScienceTest
  LENGTHS = { "i" => 2, "j" => 3, "k" => 4, "l" => 5, "B" => 3, "z" => 0, "u" => 1 }.freeze
  SUBSCRIPTS = ["ij,jk->ik", "ij,jk", "ji", "ii", "ii->i", "ij->", "i,i", "i,j->ji", "Bij,Bjk->Bik", "Bij,Bkj->kB",
                "ij,ij->i",
                "ij,jk,kl->li", "ijk,jkl", "iij,jkk->ik", "ij,kl->", "iz,zj", "Biu,Buj->jiB", "i,i,i->i", ",ij",
                "ijkl,Bj,Bl->Bik"].freeze

  def test_einsum
    SUBSCRIPTS.product(%i[float32 int32 complex128]) do |subscripts, dtype|
      inputs = subscripts.sub(/->.*/, "").split(",").map { |labels| sample(*LENGTHS.values_at(*labels.chars), dtype:) }
      arrays = %i[a b c].first(inputs.size).zip(inputs).to_h
      assert_numpy "np.einsum('#{subscripts}', #{arrays.keys.join(", ")})",
                   DeviceArray.einsum(subscripts, *inputs), 5, **arrays
    end
  end

  def test_einsum_broadcasts
    a = sample(2, 1, 3, 4)
    b = sample(5, 4, 3)
    ["...ij,...jk->...ik", "...ij, ...ji", "i...j,kjl->i...k", "abij,bji->ab"].each do |subscripts|
      assert_numpy "np.einsum('#{subscripts}', a, b)", DeviceArray.einsum(subscripts, a, b), a:, b:
    end
  end

  def test_einsum_takes_the_cheap_pair_first
    tall = DeviceArray.ones(60_000, 1, dtype: :float32)
    assert_equal 60_000, DeviceArray.einsum("ia,ja,j->i", tall, tall, tall.flatten)[-1]
  end

  def test_einsum_mistakes
    a = sample(2, 3)
    { "ij,jk" => /for 2 arrays, not 1/, "ijk" => /does not name 2 axes/, "ii" => /lengths 2 and 3/,
      "ij->k" => /result's k/,
      "ij->ii" => /once/, "i1" => /only letters/, "...i->i" => /needs \.\.\./ }.each do |subscripts, message|
      assert_raises_with(ArgumentError, message) { DeviceArray.einsum(subscripts, a) }
    end
    assert_raises_with(ArgumentError, /j has the lengths 3 and 2/) { DeviceArray.einsum("ij,jk", a, a) }
  end

  def test_outer_and_kron
    [[[3], [4]], [[2, 3], [3, 2]], [[2], [2, 1, 3]], [[0, 2], [2, 2]]].each do |shapes|
      a, b = shapes.map { sample(*_1, dtype: :float32) }
      assert_numpy "np.outer(a, b), np.kron(a, b)", [a.outer(b), a.kron(b)], a:, b:
    end
  end

  def test_conjugate_gradient_fits_in_a_graph_and_so_never_waits
    m = sample(6, 6)
    a = m.dot(m.transpose) + (DeviceArray.eye(6) * 9)
    b = sample(6)
    x, r, p = [b.new_zeros, b.dup, b.dup].map(&:evaluate)
    step = CUGraph.capture do
      before = r.dot(r, keepdims: true)
      alpha = before / p.dot(a.dot(p), keepdims: true)
      x.store(x + (alpha * p))
      r.store(r - (alpha * a.dot(p)))
      p.store(r + (r.dot(r, keepdims: true) / before * p))
    end
    6.times { step.launch }
    assert_numpy "np.linalg.solve(a, b)", x, 1000, a:, b:
  end

  def test_tf32_is_used_only_when_asked_for
    a = DeviceArray.full([size(256, 8)] * 2, 1 + (2.0**-20), dtype: :float32)
    identity = a.new_zeros.eye
    rounded = gpu? && CUDevice.get(0).compute_capability[:major] >= 8 ? 1 : a[0]
    assert_equal [rounded, a[0]], [a.dot(identity, tf32: true)[0], a.dot(identity)[0]]
    DeviceArray.tf32 = true
    assert_equal [rounded, a[0]], [a.dot(identity)[0], a.dot(identity, tf32: false)[0]]
  ensure
    DeviceArray.tf32 = false
  end

  def test_activations
    %i[float16 bfloat16 float32 float64 int8].product([[3, 37], [0, 2], [2, 0]]) do |dtype, shape|
      a = sample(*shape, dtype:) * 4
      results = [a.sigmoid, a.relu, a.gelu, a.gelu(approximate: :tanh)]
      x = a.cast(:float64)
      assert_numpy "special.expit(x), np.maximum(x, 0), x * special.ndtr(x), " \
                   "x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x ** 3)))",
                   results, x: x
      next assert_equal([shape] * 2, [a.softmax.shape, a.log_softmax.shape]) if a.empty?

      assert_numpy "special.softmax(x, -1), special.softmax(x), special.log_softmax(x, 0), special.logsumexp(x, 1)",
                   [a.softmax, a.softmax(axis: nil), a.log_softmax(axis: 0), a.logsumexp(1)], x: x
      assert_equal [dtype == :int8 ? :float64 : dtype, dtype], [a.softmax.dtype, a.relu.dtype]
    end
  end

  def test_activations_fuse_and_take_extremes
    a = floats(9, 40)
    %i[softmax log_softmax sigmoid relu gelu].each { |name| assert_equal(1, launches { (a * 2).send(name) + 1 }) }
    wild = array([-1e30, 1e30, -INF], :float32)
    assert_equal [[0, 1, 0]] * 2, [wild.softmax.to_a, wild.sigmoid.to_a]
    assert_same_values [-INF, INF, -INF], [array([-INF]), array([INF, 0]), array([])].map(&:logsumexp)
    assert_same_values [NAN], array([NAN]).relu
  end
end
