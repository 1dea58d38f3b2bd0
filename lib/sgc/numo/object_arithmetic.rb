# frozen_string_literal: true

module SGC
  module Numo
    class RObject
      include Numbers

      class << self
        def maximum(first, second, nan: false) = cast(first).view.send(:chosen, :>, second, nan)
        def minimum(first, second, nan: false) = cast(first).view.send(:chosen, :<, second, nan)
      end

      %i[+ - * / % ** & | ^ << >>].each do |operator|
        define_method(operator) { |other| paired(other, RObject) { |own, others| own.public_send(operator, others) } }
      end

      { eq: :==, ne: :!=, nearly_eq: :==, "<": :<, "<=": :<=, ">": :>, ">=": :>=, lt: :<, le: :<=, gt: :>, ge: :>= }
        .each do |name, operator|
        define_method(name) { |other| paired(other, Bit) { |own, others| own.public_send(operator, others) } }
      end

      { "-@": :-@, "~": :~, abs: :abs, floor: :floor, ceil: :ceil, round: :round, trunc: :truncate, conj: :conj }
        .each { |name, method| define_method(name) { map(&method) } }

      def square = map { |object| object * object }
      def sign = map { |object| object <=> 0 }
      def reciprocal = map { |object| 1 / object }

      def divmod(other)
        [0, 1].map { |part| view.send(:paired, other, RObject) { |own, others| own.divmod(others)[part] } }
      end

      def isnan = tested { |object| nan?(object) }
      def isinf = tested { |object| object.respond_to?(:infinite?) && !object.infinite?.nil? }
      def isposinf = eq(Float::INFINITY)
      def isneginf = eq(-Float::INFINITY)
      def isfinite = ~(isnan | isinf)

      def clip(min, max)
        raise ArgumentError, "clip needs at least one bound" if min.nil? && max.nil?
        raise OperationError, "min is greater than max" if min && max && RObject.cast(min).gt(max).any?

        raised = min ? RObject.maximum(self, min, nan: true) : dup
        finished(max ? RObject.minimum(raised, max, nan: true) : raised)
      end

      def seq(start = 0, step = 1) = generated { |position| start + (step * position) }
      def logseq(start, step, base = 10) = generated { |position| base**(start + (step * position)) }
      def rand(*bounds) = store(DFloat.new(shape).rand(*bounds))

      private

      undef_method :rint

      def nan?(object) = object.respond_to?(:nan?) && object.nan?
      def generated(&) = store(RObject.send(:from_elements, Array.new(size, &), shape))
      def tested(&) = Bit.send(:from_elements, elements.map(&), shape)

      def paired(other, type, &)
        objects = RObject.cast(other)
        lengths = joint_shape(shape, objects.shape)
        finished(type.send(:from_elements, spread(lengths).zip(objects.spread(lengths)).map(&), lengths), other)
      end

      def chosen(operator, other, nan)
        paired(other, RObject) do |own, others|
          next nan?(own) == nan ? own : others if nan?(own) || nan?(others)

          others.public_send(operator, own) ? others : own
        end
      end
    end
  end
end
