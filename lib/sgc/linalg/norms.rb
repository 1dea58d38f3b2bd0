# frozen_string_literal: true

module SGC
  module Linalg
    class << self
      # A vector's or a matrix's norm. With neither `ord` nor `axis`, all the elements are one vector.
      #
      # @param order [Numeric, Symbol, String, nil] if `ord:` does not give it. A vector takes any number, and a matrix
      #   `:fro`, `:nuc`, or 1, 2 or `Float::INFINITY` with either sign
      # @param axis [Integer, Array(Integer, Integer), nil] one axis for vectors, or two for matrices
      # @return [Float, CU::DeviceArray] a Float if no axis is left
      def norm(x, order = nil, ord: order, axis: nil, keepdims: false)
        x = Matrices.numbers(x)
        axes = norm_axes(x, axis, ord)
        sizes = x.abs
        result = axes.size == 2 && ord ? matrix_norm(x, sizes, ord, axes) : vector_norm(sizes, ord || 2, axes)
        result = result.squeeze(axes) unless keepdims || axes.empty?
        keepdims ? result : Matrices.unwrapped(result)
      end

      private

      def norm_axes(x, axis, ord)
        axes = axis.nil? ? [*0...x.ndim] : [*axis]
        return axes if axis.nil? && ord.nil?
        unless axes.size.between?(1, 2)
          raise ArgumentError, "a norm is over one axis or two, not #{axes} of the shape #{x.shape}"
        end

        return axes.map { _1 % x.ndim } if axes.all?(Integer) && axes.all?(-x.ndim...x.ndim)

        raise ArgumentError, "the shape #{x.shape} has no axes #{axes}"
      end

      def total(terms, axes) = terms.sum(axis: axes, keepdims: true)

      # That of nothing is 0.
      def extreme(sizes, sign, axes)
        return total(sizes, axes) if sizes.empty? && sign.positive?

        sizes.public_send(sign.positive? ? :max : :min, axis: axes, keepdims: true, nan: true)
      end

      def vector_norm(sizes, ord, axes)
        raise ArgumentError, "a vector has no norm of order #{ord.inspect}" unless ord.is_a?(Numeric) && ord.real?
        return extreme(sizes, ord, axes) if ord.infinite?

        case ord
        when 0 then total(sizes.ne(0), axes).cast(sizes.dtype)
        when 1 then total(sizes, axes)
        when 2 then total(sizes.square, axes).sqrt
        else total(sizes**ord, axes)**(1.0 / ord)
        end
      end

      def matrix_norm(x, sizes, ord, (rows, columns))
        case ord.is_a?(Numeric) ? ord.abs : ord.to_s
        when "fro" then vector_norm(sizes, 2, [rows, columns])
        when "nuc" then total(singular_values_in_place(x, rows, columns), [rows])
        when 2 then extreme(singular_values_in_place(x, rows, columns), ord, [rows])
        when 1 then extreme(total(sizes, [rows]), ord, [columns])
        when Float::INFINITY then extreme(total(sizes, [columns]), ord, [rows])
        else raise ArgumentError, "a matrix has no norm of order #{ord.inspect}; use :fro, :nuc, 1, 2 or infinity"
        end
      end

      # They lie along the axis of the rows, and that of the columns has length 1.
      def singular_values_in_place(x, rows, columns)
        order = [*0...x.ndim] - [rows, columns] + [rows, columns]
        svdvals(x.transpose(order)).expand_dims(-1).transpose(order.each_index.map { |axis| order.index(axis) })
      end
    end
  end
end
