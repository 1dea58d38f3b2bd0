# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # Sums of products in Einstein's notation, as in NumPy. Operands are taken two at a time, the pair with the
      # smallest result first, and each sum over shared axes is a {#dot}.
      #
      # @example
      #   DeviceArray.einsum("bij,bjk->bik", a, b)
      # @param subscripts [String] a letter for each axis, `...` for any number of axes, and the result's after `->`
      # @return [DeviceArray, Numeric] a number if no axis is left, which waits
      def self.einsum(subscripts, *arrays)
        result = Einsum::Contraction.new(subscripts, listed(arrays)).result
        result.ndim.zero? ? result.item : result
      end

      # @api private
      module Einsum
        # An array with a label for each axis: a letter, or a negative Integer for one that `...` stands for.
        Term = Struct.new(:array, :labels) do
          def in_order(order) = array.transpose(order.map { labels.index(_1) })

          # With one axis for each label, and none of length 1 where another operand's is longer.
          def simplified(lengths)
            twice = labels.find { labels.count(_1) > 1 }
            return diagonal(twice).simplified(lengths) if twice

            stretched = labels.each_index.reject { array.shape[_1] == lengths[labels[_1]] }
            stretched.empty? ? self : Term.new(array.squeeze(stretched), labels - labels.values_at(*stretched))
          end

          def diagonal(label)
            axes = labels.each_index.select { labels[_1] == label }.first(2)
            unless array.shape.values_at(*axes).uniq.one?
              raise ArgumentError, "einsum: #{label} is repeated for axes of different lengths in #{array.shape}"
            end

            Term.new(array.diagonal(axes:), [*labels.reject.with_index { |_, axis| axes.include?(axis) }, label])
          end

          def summed_to(needed)
            axes = labels.each_index.reject { needed.include?(labels[_1]) }
            axes.empty? ? self : Term.new(Arrays.reduce(array, :sum, axes, false).cast(array.dtype), labels & needed)
          end
        end

        # Reads subscripts.
        module Subscripts
          module_function

          # The labels of each operand, and of the result.
          def parse(text, ranks)
            raise TypeError, "subscripts are a String, not #{text.inspect}" unless text.is_a?(String)

            inputs, arrow, output = text.delete(" ").partition("->")
            inputs = inputs.empty? ? [""] : inputs.split(",", -1)
            if inputs.size != ranks.size
              raise ArgumentError, "einsum: #{text.inspect} is for #{inputs.size} arrays, not #{ranks.size}"
            end

            operands = inputs.zip(ranks).map { |input, rank| of_operand(input, rank) }
            [operands, arrow.empty? ? implied(operands.flatten) : of_result(output, operands.flatten)]
          end

          def of_operand(text, rank)
            labels = labels(text) { |letters| ((letters - rank)..-1).to_a }
            labels.size == rank ? labels : raise(ArgumentError, "einsum: #{text.inspect} does not name #{rank} axes")
          end

          def implied(all) = all.grep(Integer).uniq.sort + all.grep(String).select { all.count(_1) == 1 }.sort

          def of_result(text, all)
            unnamed = all.grep(Integer).uniq.sort
            labels = labels(text) { unnamed }
            unless (unnamed - labels).empty?
              raise ArgumentError, "einsum: the result needs ... for the axes that it stands for"
            end

            odd = labels.find { |label| labels.count(label) > 1 || !all.include?(label) }
            odd ? raise(ArgumentError, "einsum: the result's #{odd} must be there once, and in an operand") : labels
          end

          # The block is given the number of letters, and gives the labels for `...`.
          def labels(text)
            parts = text.match(/\A([A-Za-z]*)(\.\.\.)?([A-Za-z]*)\z/)
            raise ArgumentError, "einsum: #{text.inspect} may have only letters, and ... once" unless parts

            [*parts[1].chars, *(yield(text.size - 3) if parts[2]), *parts[3].chars]
          end
        end

        # One call of einsum.
        class Contraction
          def initialize(subscripts, arrays)
            inputs, @output = Subscripts.parse(subscripts, arrays.map(&:ndim))
            dtype = arrays.map(&:dtype).reduce { |common, other| Arrays.promote(common, other) }
            dtype = :int32 if dtype == :bool
            terms = arrays.zip(inputs).map { |array, labels| Term.new(DeviceArray.cast(array, dtype:), labels) }
            @lengths = {}
            terms.each { |term| term.labels.zip(term.array.shape) { |label, length| note_length(label, length) } }
            @terms = terms.map { |term| term.simplified(@lengths) }
          end

          def result
            contract(*cheapest_pair) while @terms.size > 1
            @terms.first.summed_to(@output).in_order(@output).dup
          end

          private

          def note_length(label, length)
            known = @lengths.fetch(label, 1)
            unless known == length || [known, length].include?(1)
              name = label.is_a?(String) ? label : "an axis of ..."
              raise ArgumentError, "einsum: #{name} has the lengths #{known} and #{length}"
            end

            @lengths[label] = length if known == 1
          end

          def size(labels) = @lengths.values_at(*labels).reduce(1, :*)

          def needed_beside(pair)
            @output | @terms.reject.with_index { |_, place| pair.include?(place) }.flat_map(&:labels)
          end

          def cheapest_pair
            @terms.each_index.to_a.combination(2).min_by do |pair|
              size(@terms.values_at(*pair).flat_map(&:labels) & needed_beside(pair))
            end
          end

          def contract(first, second)
            needed = needed_beside([first, second])
            right = @terms.delete_at(second)
            left = @terms[first].summed_to(needed | right.labels)
            @terms[first] = product(left, right.summed_to(needed | left.labels), needed)
          end

          def product(left, right, needed)
            shared = left.labels & right.labels
            batch, inner = shared.partition { needed.include?(_1) }
            rows, columns = [left, right].map { |term| term.labels - shared }
            factors = [matrices(left, batch, rows, inner), matrices(right, batch, inner, columns)]
            labels = batch + rows + columns
            Term.new(factors.reduce(inner.empty? ? :* : :dot).reshape_view(@lengths.values_at(*labels)), labels)
          end

          def matrices(term, batch, rows, columns)
            ordered = term.in_order(batch + rows + columns)
            shape = [*@lengths.values_at(*batch), size(rows), size(columns)]
            ordered.shape == shape ? ordered : ordered.reshape(shape)
          end
        end
      end
      private_constant :Einsum
    end
  end
end
