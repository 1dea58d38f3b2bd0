# frozen_string_literal: true

module SGC
  module Numo
    module Linalg
      class << self
        private

        # Yields the arrays to the engine, and gives its results and its errors as Numo's.
        def computing(arrays)
          arrays = arrays.map { |array| numbers(array) }
          adopted(yield(*Roam.operands(0, arrays)))
        rescue Core::Error => e
          raise LapackError, e.message
        end

        def numbers(data)
          array = data.is_a?(NArray) ? data : NArray.asarray(data)
          array.is_a?(RObject) ? DFloat.cast(array) : array
        end

        def adopted(result)
          case result
          when Array then result.map { |part| adopted(part) }
          when CU::DeviceArray then Roam.adopt(result)
          else result
          end
        end

        # `sides` is a vector or a matrix with as many rows, which is yielded last.
        def matrices(matrix, sides: nil)
          computing(sides ? [matrix, sides] : [matrix]) do |a, b|
            lengths = a.shape
            raise NArray::ShapeError, "expected a matrix, not the shape #{lengths}" if lengths.size < 2
            if b && b.shape.last(2).first != lengths[-2]
              raise NArray::ShapeError, "the shapes #{lengths} and #{b.shape} differ in their rows"
            end

            yield a, b
          end
        end

        def squares(matrix, sides: nil)
          matrices(matrix, sides:) do |a, b|
            lengths = a.shape
            raise NArray::ShapeError, "expected a square matrix, not the shape #{lengths}" if lengths[-1] != lengths[-2]

            yield a, b
          end
        end

        def letter(value, name, choices)
          first = value.to_s[0]&.upcase
          choices.include?(first) ? first : raise(ArgumentError, "#{name} is one of #{choices}, not #{value.inspect}")
        end

        def upper?(uplo) = letter(uplo, "uplo", %w[U L]) == "U"
        def cutoff(rcond) = (rcond unless rcond&.negative?)
        def order(ord) = { "inf" => Float::INFINITY, "-inf" => -Float::INFINITY }.fetch(ord.to_s, ord)
        def adjoint(matrix) = matrix.conj.swapaxes(-1, -2)

        # The matrix that a driver of LAPACK's would see.
        def as_read(matrix, driver, uplo)
          return matrix unless driver.to_s.match?(/\A(sy|he|po)/i)

          own, mirrored = upper?(uplo) ? [matrix.triu, matrix.triu(1)] : [matrix.tril, matrix.tril(-1)]
          own + (driver.to_s.match?(/\Asy/i) ? mirrored.swapaxes(-1, -2) : adjoint(mirrored))
        end
      end
    end
  end
end
