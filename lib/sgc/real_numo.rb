# frozen_string_literal: true

require "sgc/native"

module SGC
  # Lets the real Numo's arrays take ours as operands. Its operators never ask one to coerce, so they are wrapped.
  # @api private
  module RealNumo
    # Such an operation is ours, and gives one of our arrays.
    module Operators
      %w[+ - * / % ** & | ^ << >> < <= > >= == eq ne lt le gt ge dot].each do |operator|
        module_eval <<~RUBY, __FILE__, __LINE__ + 1
          # def +(other) = RealNumo.ours?(other) ? RealNumo.like(other, self).+(other) : super
          def #{operator}(other) = RealNumo.ours?(other) ? RealNumo.like(other, self).#{operator}(other) : super
        RUBY
      end
    end

    # Reaches the classes that are defined later.
    module Inheritance
      def inherited(type)
        super
        type.prepend(Operators)
      end
    end

    class << self
      def ours?(value) = CU::DeviceArray === value || Native::Roaming === value

      # A real Numo array as the same kind of thing as one of ours.
      def like(ours, array) = CU::DeviceArray === ours ? CU::DeviceArray.from(array) : Numo::NArray.cast(array)

      # Does its work now, or when Numo is loaded.
      def watch
        return wrap(::Numo::NArray) if defined?(::Numo::NArray) && !(::Numo::NArray < Native::Roaming)

        name_of = Module.instance_method(:name)
        TracePoint.new(:end) do |trace|
          next unless name_of.bind_call(trace.self) == "Numo::NArray"

          wrap(trace.self)
          trace.disable
        end.enable
      end

      private

      def wrap(type)
        type.singleton_class.prepend(Inheritance) if type.name == "Numo::NArray"
        type.prepend(Operators)
        type.subclasses.each { |subclass| wrap(subclass) }
      end
    end

    watch
  end
  private_constant :RealNumo
end
