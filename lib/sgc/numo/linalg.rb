# frozen_string_literal: true

require "sgc/linalg"

module SGC
  module Numo
    # The functions of numo-linalg, in terms of {SGC::Linalg}. `driver:` and `turbo:` choose routines of LAPACK's, and
    # mostly change nothing here.
    module Linalg
      # The release of numo-linalg whose behaviour this has.
      VERSION = "0.1.7"

      # A matrix that has no such result.
      class LapackError < StandardError; end

      Core = SGC::Linalg
      private_constant :Core

      # rubocop:disable Lint/UnusedMethodArgument
      class << self
        def dot(a, b) = NArray.asarray(a).dot(NArray.asarray(b))
        alias matmul dot

        def matrix_power(a, exponent) = squares(a) { |matrix| Core.matrix_power(matrix, exponent) }
        def expm(a, _order = nil) = squares(a) { |matrix| Core.expm(matrix) }
        def det(a) = squares(a) { |matrix| Core.det(matrix) }
        def slogdet(a) = squares(a) { |matrix| Core.slogdet(matrix) }

        # @param driver [String] "sym", "her" and "pos" read only the triangle that `uplo` names
        def inv(a, driver: "getrf", uplo: "U") = squares(a) { |matrix| Core.inv(as_read(matrix, driver, uplo)) }

        def solve(a, b, driver: "gen", uplo: "U")
          squares(a, sides: b) { |matrix, sides| Core.solve(as_read(matrix, driver, uplo), sides) }
        end

        # @return [Array] x, the squared distances, the rank and the singular values
        def lstsq(a, b, driver: "lsd", rcond: -1)
          matrices(a, sides: b) { |matrix, sides| Core.lstsq(matrix, sides, rcond: cutoff(rcond)) }
        end

        def pinv(a, driver: "svd", rcond: nil) = matrices(a) { |matrix| Core.pinv(matrix, rcond: cutoff(rcond)) }
        def orth(a, rcond: -1) = matrices(a) { |matrix| Core.orth(matrix, rcond: cutoff(rcond)) }
        def null_space(a, rcond: -1) = matrices(a) { |matrix| Core.null_space(matrix, rcond: cutoff(rcond)) }
        def matrix_rank(a, tol: nil, driver: "svd") = computing([a]) { |array| Core.matrix_rank(array, tol:) }
        def cond(a, ord = nil) = matrices(a) { |matrix| Core.cond(matrix, order(ord)) }

        def norm(a, ord = nil, axis: nil, keepdims: false)
          computing([a]) { |array| Core.norm(array, order(ord), axis:, keepdims:) }
        end

        # @param job [String] "A" for square factors, "S" for thin ones, and "N" for none
        # @return [Array<NArray, nil>] the values, U and the adjoint of V
        def svd(a, driver: "svd", job: "A")
          job = letter(job, "job", %w[A S N])
          return [svdvals(a), nil, nil] if job == "N"

          matrices(a) { |matrix| Core.svd(matrix, full_matrices: job == "A").values_at(1, 0, 2) }
        end

        def svdvals(a, driver: "svd") = matrices(a) { |matrix| Core.svdvals(matrix) }

        # @param vals_range [Range, nil] the positions of the values that are wanted, among all in rising order
        # @return [Array<NArray, nil>] the values and the vectors
        def eigh(a, b = nil, vals_only: false, vals_range: nil, uplo: "U", turbo: false)
          uplo = letter(uplo, "uplo", %w[U L])
          parts = squares(a, sides: b) do |*both|
            vals_only ? [Core.eigvalsh(*both, uplo:), nil] : Core.eigh(*both, uplo:)
          end
          vals_range = Range.new(*vals_range) if vals_range.is_a?(Array)
          vals_range ? parts.map { |part| part && part[false, vals_range].dup } : parts
        end

        def eigvalsh(a, b = nil, **options) = eigh(a, b, **options, vals_only: true).first
      end
      # rubocop:enable Lint/UnusedMethodArgument
    end
  end
end

require "sgc/numo/linalg/arguments"
require "sgc/numo/linalg/factoring"
