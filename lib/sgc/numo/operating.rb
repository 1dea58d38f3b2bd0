# frozen_string_literal: true

module SGC
  module Numo
    class NArray
      COMPARISONS = %i[eq ne < <= > >=].freeze
      private_constant :COMPARISONS

      private

      # The extension calls this for any operator that is not plainly the engine's.
      def operate(operator, other)
        other = comparable(other) if COMPARISONS.include?(operator)
        return RObject.cast(self).public_send(operator, other) if other.is_a?(RObject)
        return combined(other) { |left, right| divided(left, right) } if operator == :/

        combined(other) { |left, right| left.public_send(operator, right) }
      end

      # Numbers in an Array are compared as they are, and not as this array's class would hold them.
      def comparable(other) = other.is_a?(Array) ? NArray.cast(other) : other

      def divided(left, right) = integers?(left) ? left.quotient(divisor(right)) : left / right

      def integers?(array) = array.dtype.name.match?(/int|bool/)

      def divisor(value)
        is_zero = value.is_a?(Numeric) ? value.zero? : value.eq(0).any?
        is_zero ? raise(ZeroDivisionError, "divided by 0") : value
      end

      # Yields this array and another operand to the engine, in the class that they share.
      def combined(other, type = nil)
        other = Casting.imported(other) || other unless other.is_a?(NArray)
        type ||= common_type(other)
        return finished(yield(Roam.operand(type.cast(self)), Casting.number(type, other))) if Casting.scalar?(other)

        operands = [type.cast(self), type.cast(other)]
        finished(yield(*Roam.operands(joint_shape(*operands.map(&:shape)).reduce(1, :*), operands)), other)
      end

      def transformed = finished(yield(engine))

      # An operand that is `inplace` takes a result of its own class and shape.
      def finished(result, other = nil)
        result = wrap(result)
        return result unless inplace? || (other.is_a?(NArray) && other.inplace?)

        target = [self, other].find { |one| one.is_a?(result.class) && one.inplace? && one.shape == result.shape }
        target ? target.store(result) : result
      end
    end
  end
end
