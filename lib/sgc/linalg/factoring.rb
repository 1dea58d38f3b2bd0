# frozen_string_literal: true

module SGC
  module Linalg
    class << self
      # The factor L of a Hermitian matrix, such that `l.dot(l.transpose.conj) == a`. It reads only that triangle.
      #
      # @param upper [Boolean] whether to read the upper triangle, and give the upper factor
      # @return [CU::DeviceArray]
      # @raise [NotPositiveDefiniteError]
      def cholesky(a, upper: false)
        a = Matrices.square(a, "cholesky")
        return a.dup if a.empty?

        result = Matrices.on_failure(Matrices.run(:cholesky, upper ? a.swapaxes(-1, -2) : a)) do |which, order|
          raise NotPositiveDefiniteError,
                "#{which} is not positive definite: its leading minor of order #{order} is not positive. " \
                "If rounding is the cause, add a small number to its diagonal"
        end
        Matrices.cast(upper ? result.matrices.swapaxes(-1, -2).triu : result.matrices.tril, a.dtype)
      end

      # @param mode [Symbol] `:reduced` for as many columns of Q as R needs, `:complete` for a square Q, or `:r` for R
      #   alone
      # @return [Array(CU::DeviceArray, CU::DeviceArray), CU::DeviceArray] orthonormal Q and upper triangular R
      def qr(a, mode: :reduced)
        a = Matrices.any(a, "qr")
        vectors = { "reduced" => :thin, "complete" => :full, "r" => nil }.fetch(mode.to_s) do
          raise ArgumentError, "mode is one of :reduced, :complete and :r, not #{mode.inspect}"
        end
        q, r = q_and_r(a, vectors)
        q, r = with_real_diagonal(q, r) if a.complex? && !a.empty?
        vectors ? [q, r].map { Matrices.cast(_1, a.dtype) } : Matrices.cast(r, a.dtype)
      end

      # The eigenvalues and eigenvectors of a Hermitian matrix, of which it reads one triangle.
      #
      # @param b [CU::DeviceArray, Array, nil] a positive definite matrix, for solutions of `a.dot(v) == b.dot(v) * w`
      # @param uplo [String, Symbol] "L" for the lower triangle, or "U" for the upper
      # @return [Array(CU::DeviceArray, CU::DeviceArray)] the rising values, and a matrix with a vector in each column
      def eigh(a, b = nil, uplo: "L") = b ? generalized(a, b, uplo, :thin) : hermitian(a, uplo, :thin)

      # @return [CU::DeviceArray] the values of {eigh} alone
      def eigvalsh(a, b = nil, uplo: "L") = (b ? generalized(a, b, uplo, nil) : hermitian(a, uplo, nil)).first

      # The eigenvalues and right eigenvectors of any square matrix, in no particular order. They are complex, unless
      # the matrix and all its eigenvalues are real.
      #
      # @return [Array(CU::DeviceArray, CU::DeviceArray)] the values, and a matrix with a unit vector in each column
      def eig(a) = general(a, :thin)

      # @return [CU::DeviceArray] the values of {eig} alone
      def eigvals(a) = general(a, nil).first

      private

      def q_and_r(a, vectors)
        rows, columns = a.shape.last(2)
        kept = vectors == :full ? rows : [rows, columns].min
        return [Matrices.identities(a, rows, kept), Matrices.zeros(a, kept, columns)] if a.empty?

        a, factors = Matrices.scaled(a, nil)
        result = Matrices.run(:qr, a, vectors)
        r = result.matrices[false, 0...kept, true].triu
        [result.left, factors ? r * factors : r]
      end

      # As LAPACK leaves it.
      def with_real_diagonal(q, r)
        phases = phases_of(r.diagonal)
        phases = phases.pad([*Matrices.batch(r).map { [0] }, [0, r.shape[-2] - phases.shape.last]], value: 1)
        turned = r * phases.conj.expand_dims(-1)
        turned.diagonal.store(turned.diagonal.real)
        [q.empty? ? q : q * phases.expand_dims(-2), turned]
      end

      def phases_of(numbers) = numbers.imag.eq(0).where(1, numbers.sign * numbers.real.lt(0).where(-1, 1))

      def lower_triangle(a, uplo)
        case uplo.to_s.upcase
        when "L" then a.tril
        when "U" then Matrices.adjoint(a).tril
        else raise ArgumentError, "uplo is \"L\" or \"U\", not #{uplo.inspect}"
        end
      end

      def hermitian(a, uplo, vectors)
        a = Matrices.square(a, "eigh")
        lower, factors = Matrices.scaled(lower_triangle(a, uplo), "eigh")
        return [Matrices.zeros(a, a.shape.last, dtype: Matrices.real_dtype(a)), a.dup] if a.empty?

        result = Matrices.converged(Matrices.run(:eigh, lower, vectors), "eigh")
        values = Matrices.rescaled(result.values, factors)
        [Matrices.cast(values, Matrices.real_dtype(a)), vectors && Matrices.cast(result.matrices, a.dtype)]
      end

      # With `b` as L times its adjoint, it is the plain problem of `a` divided by those on either side.
      def generalized(a, b, uplo, vectors)
        a, b = Matrices.together(a, b).map { |matrix| lower_triangle(Matrices.square(matrix, "eigh"), uplo) }
        factor = cholesky(b)
        half = solve(factor, a + Matrices.adjoint(a.tril(-1)))
        values, columns = hermitian(solve(factor, Matrices.adjoint(half)), "L", vectors)
        [values, vectors && solve(Matrices.adjoint(factor), columns)]
      end

      def general(a, vectors)
        a, factors = Matrices.scaled(Matrices.square(a, "eig"), "eig")
        return [Matrices.zeros(a, a.shape.last), a.dup] if a.empty?

        result = Matrices.converged(Matrices.run(:eig, a, vectors), "eig")
        values = Matrices.rescaled(result.values, factors)
        is_real = !a.complex? && values.imag.none?
        dtype = is_real ? a.dtype : Native::Arrays.promote(a.dtype, :complex64)
        columns = vectors && Matrices.cast(eigenvectors(result, is_real), dtype)
        [Matrices.cast(is_real ? values.real : values, dtype), columns]
      end

      # Two conjugate values are neighbours, and their columns hold the two parts of the first's vector.
      def unpacked(columns, values)
        is_complex = values.imag.ne(0).expand_dims(-2)
        is_second = is_complex & (is_complex.cumsum(axis: -1) % 2).eq(0)
        real = is_second.where(columns.roll(1, axis: -1), columns)
        CU::DeviceArray.complex(real, is_second.where(-columns, is_complex.where(columns.roll(-1, axis: -1), 0)))
      end

      def eigenvectors(result, is_real)
        columns = is_real || result.left.complex? ? result.left : unpacked(result.left, result.values)
        scaled = columns / columns.abs.max(axis: -2, keepdims: true)
        scaled / norm(scaled, axis: -2, keepdims: true)
      end
    end
  end
end
