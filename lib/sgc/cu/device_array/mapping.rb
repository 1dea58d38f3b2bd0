# frozen_string_literal: true

require "sgc/ruby_kernel"

module SGC
  module CU
    class DeviceArray
      # Applies a Ruby block to each element.
      # @api private
      module Mapping
        MOST_OPERANDS = 20
        @kernels = {}
        @methods = {}

        class << self
          def call(operands, block, dtype, checked)
            raise TypeError, "checked: is true or false, not #{checked.inspect}" unless [true, false].include?(checked)
            raise ArgumentError, "map takes at most #{MOST_OPERANDS} operands" if operands.size > MOST_OPERANDS

            operands = operands.map { |operand| operand.is_a?(Array) ? Arguments.array(operand) : operand }
            function = RubyFunction.new(source_of(block, operands.size), "map", checked:, passing: true)
            natural, result = function.__send__(:fuse, operands)
            shape = joint_shape(operands.grep(DeviceArray).map(&:shape))
            result ||= launch(function, operands, shape, natural, checked)
            result = Arrays.broadcast(result, shape) unless result.shape == shape
            dtype ? Arrays.cast(result, Arguments.dtype(dtype)) : result
          end

          private

          # `&:abs` has no source, and stands for a call on the first operand.
          def source_of(block, count)
            name = block.inspect[/\(&:([^\s"]+)\) \(lambda\)>\z/, 1] unless block.source_location
            return KernelSource.of(nil, nil, block) unless name

            others = (1...count).map { |index| "x#{index}" }
            code = "|#{["x", *others].join(", ")}| x.#{name}(#{others.join(", ")})"
            @methods[code] ||= KernelSource.of(code, nil, nil)
          end

          def joint_shape(shapes)
            return shapes.first if shapes.uniq.size == 1

            (-shapes.map(&:size).max..-1).map do |axis|
              lengths = shapes.filter_map { |shape| shape[axis] }.uniq - [1]
              next lengths.first || 1 if lengths.size < 2

              raise ArgumentError, "the shapes #{shapes.map(&:inspect).join(" and ")} do not broadcast: " \
                                   "from the last axis back, their lengths must be equal or 1"
            end
          end

          def launch(function, operands, shape, dtype, checked)
            near = operands.grep(DeviceArray).first
            result = Arrays.empty(near, shape, dtype, false)
            spread = operands.map { _1.is_a?(DeviceArray) && _1.shape != shape ? Arrays.broadcast(_1, shape) : _1 }
            kernel = kernel_for(operands.map { _1.is_a?(DeviceArray) }, checked)
            kernel.call(result, function, *spread, threads: result.size)
            result
          end

          def kernel_for(are_arrays, checked)
            names = are_arrays.each_index.map { |index| "x#{index}" }
            elements = names.zip(are_arrays).map { |name, is_array| is_array ? "#{name}[i]" : name }
            @kernels[[are_arrays, checked]] ||= SGC.kernel(<<~RUBY, name: "map", checked:)
              |result, block, #{names.join(", ")}|
              i = thread_index
              result[i] = block.(#{elements.join(", ")}) if i < result.size
            RUBY
          end
        end
      end
      private_constant :Mapping

      # An element-wise operation written as a Ruby block or in CUDA C, which fuses like any other.
      #
      # @overload map(*operands, dtype: nil, checked: true)
      #   @example
      #     DeviceArray.map(a, b) { |x, y| x > y ? x - y : 0 }
      #   @param operands [Array<DeviceArray, Numeric>] they broadcast, and the block gets an element of each
      #   @param dtype [Symbol, nil] that of the result; that of the block's value if nil
      #   @param checked [Boolean] as for {SGC.kernel}
      #   @raise [KernelError] if the block cannot be compiled
      # @overload map(code, dtype: nil, **operands)
      #   @example
      #     DeviceArray.map("x > 0 ? x : slope * x", x: a, slope: 0.01)
      #   @param code [String] an expression, or statements that end in `return`
      #   @param dtype [Symbol, nil] that of the result; the operands' common dtype if nil
      #   @param operands [Hash{Symbol => DeviceArray, Numeric}] by their names in the code. An array keeps its
      #     dtype (float16 is a `float`), and a number takes the common one.
      #   @raise [CUCompileError] if the code does not compile
      # @return [DeviceArray]
      def self.map(*given, dtype: nil, **named, &block)
        if block && !given.first.is_a?(String)
          unknown = named.keys - [:checked]
          raise ArgumentError, "unknown keywords #{unknown}; a block takes its operands in order" unless unknown.empty?

          return Mapping.call(given, block, dtype, named.fetch(:checked, true))
        end
        raise ArgumentError, "give map a block, or one String of CUDA C" unless given.size == 1

        Arrays.custom(given.first, named.keys.map(&:to_s), dtype, *named.values)
      end

      # {DeviceArray.map}, with this array as the block's first argument, or as `x` in CUDA C.
      #
      # @example
      #   a.map { |x| x * x + 1 }
      #   a.map("x * x + 1")
      # @return [DeviceArray]
      def map(*given, dtype: nil, **named, &block)
        return DeviceArray.map(self, *given, dtype:, **named, &block) if block && !given.first.is_a?(String)

        DeviceArray.map(*given, dtype:, x: self, **named)
      end
    end
  end
end
