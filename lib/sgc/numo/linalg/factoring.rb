# frozen_string_literal: true

module SGC
  module Numo
    module Linalg
      class << self
        # @return [Array<NArray, nil>] the complex values, the left vectors and the right ones
        def eig(a, left: false, right: true)
          squares(a) do |matrix|
            values, vectors = Core.eig(matrix).map { |part| complex(part) }
            [values, (left_vectors(vectors) if left), (vectors if right)]
          end
        end

        def eigvals(a) = squares(a) { |matrix| complex(Core.eigvals(matrix)) }

        # @param mode [String] "reduce" for a square Q and R, "economic" for thin ones, or "r" for R alone
        def qr(a, mode: "reduce")
          form = { "reduce" => :complete, "economic" => :reduced, "economy" => :reduced, "r" => :r }.fetch(mode.to_s) do
            raise ArgumentError, "mode is \"reduce\", \"economic\" or \"r\", not #{mode.inspect}"
          end
          matrices(a) do |matrix|
            factors = Core.qr(matrix, mode: form)
            form == :r ? factors.pad([[0, matrix.shape.first - factors.shape.first], [0, 0]]) : factors
          end
        end

        # @return [Array<NArray>] P, L and U, or with `permute_l` the product of the first two, and U
        def lu(a, permute_l: false)
          permutation, lower, upper = matrices(a) { |matrix| Core.lu(matrix) }
          permute_l ? [permutation.dot(lower), upper] : [permutation, lower, upper]
        end

        # @return [Array(NArray, Int32)] L and U in one matrix, and the exchanges of rows, counted from 1
        def lu_fact(a) = matrices(a) { |matrix| Core.lu_factor(matrix) }.then { |factors, swaps| [factors, swaps + 1] }

        def lu_inv(factors, swaps) = inv(from_lu(factors, swaps))

        # @param trans [String] "T" to solve with the transpose, or "C" with the adjoint
        def lu_solve(factors, swaps, b, trans: "N")
          a = from_lu(factors, swaps)
          solve({ "N" => a, "T" => a.transpose, "C" => adjoint(a) }[letter(trans, "trans", %w[N T C])], b)
        end

        # @return [Array<NArray>] the outer factor, the block diagonal, and the order in which the first is triangular
        def ldl(a, uplo: "U", hermitian: true)
          squares(a) { |matrix| Core.ldl(matrix, lower: !upper?(uplo), hermitian:) }
        end

        def cholesky(a, uplo: "U") = squares(a) { |matrix| Core.cholesky(matrix, upper: upper?(uplo)) }

        # As {cholesky}, with the other triangle left as it was.
        def cho_fact(a, uplo: "U") = with_other_triangle(cholesky(a, uplo:), a, uplo)

        # @return [NArray] the inverse in the triangle of the factor, and the other triangle as it was
        def cho_inv(factor, uplo: "U")
          with_other_triangle(cho_solve(factor, NArray.asarray(factor).new_zeros.eye, uplo:), factor, uplo)
        end

        def cho_solve(factor, b, uplo: "U")
          squares(factor, sides: b) do |matrix, sides|
            lower = upper?(uplo) ? adjoint(matrix.triu) : matrix.tril
            Core.solve(adjoint(lower), Core.solve(lower, sides))
          end
        end

        private

        def complex(array) = array.complex? ? array : Arrays.complex(array, 0)

        def left_vectors(right)
          vectors = adjoint(Core.pinv(right, rcond: 0))
          vectors / Core.norm(vectors, axis: -2, keepdims: true)
        end

        def with_other_triangle(result, original, uplo)
          original = NArray.asarray(original)
          upper?(uplo) ? result.triu + original.tril(-1) : result.tril + original.triu(1)
        end

        # The matrix that was factored.
        def from_lu(factors, swaps)
          product = squares(factors) { |both| (both.tril(-1) + both.new_zeros.eye).dot(both.triu) }
          order = [*0...product.shape.first]
          swaps.to_a.each_with_index { |other, row| order[row], order[other - 1] = order[other - 1], order[row] }
          product.new_narray.tap { |original| original[order, true] = product }
        end
      end
    end
  end
end
