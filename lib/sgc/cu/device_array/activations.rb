# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # @!group Activations: these fuse, work float16 and bfloat16 as float32, and give float64 for integers

      # @return [DeviceArray] the elements, with 0 for the negative ones. It keeps any dtype
      def relu = clip(false, nil)

      # @return [DeviceArray] 1 / (1 + exp(-x))
      def sigmoid = activation { |x| ((-x).exp + 1).reciprocal }

      # @param approximate [Boolean, Symbol] `:tanh` or true for the form that GPT-2 uses
      # @return [DeviceArray] x times the normal distribution's probability of being below x
      def gelu(approximate: false)
        form = { false => :none, nil => :none, true => :tanh }.fetch(approximate, approximate)
        if Arguments.choice(form, "approximate", %i[none tanh]) == :none
          activation { |x| x * 0.5 * ((x * Math.sqrt(0.5)).erf + 1) }
        else
          activation { |x| x * 0.5 * ((x * ((x.square * 0.044715) + 1) * Math.sqrt(2 / Math::PI)).tanh + 1) }
        end
      end

      # @param axis [Integer, Array<Integer>, nil] nil for all the axes
      # @return [DeviceArray] the exponentials, scaled so that they add up to 1 along the axis
      def softmax(axis: -1)
        below_greatest(axis) do |shifted, along|
          powers = shifted.exp
          powers / Arrays.reduce(powers, :sum, along, true)
        end
      end

      # @param axis [Integer, Array<Integer>, nil] nil for all the axes
      # @return [DeviceArray] the logarithm of {#softmax}, which stays finite where that is 0
      def log_softmax(axis: -1)
        below_greatest(axis) { |shifted, along| shifted - Arrays.reduce(shifted.exp, :sum, along, true).log }
      end

      # The logarithm of the sum of the exponentials, without overflow.
      #
      # @macro reduction
      # @return [Float, DeviceArray]
      def logsumexp(*axes, axis: nil, keepdims: false)
        reducing(axes, axis, keepdims) do |along|
          activation do |x|
            greatest = Arrays.reduce(x, empty? ? :sum : :max, along, true).then { _1.isfinite.where(_1, 0) }
            total = Arrays.reduce((x - greatest).exp, :sum, along, true)
            (total.log + greatest).reshape_view(reduced_shape(along, keepdims))
          end
        end
      end

      # @!endgroup

      private

      def activation
        raise TypeError, "an activation needs real numbers, not #{dtype}" if complex?

        narrowed(yield(widened))
      end

      def below_greatest(axis)
        along = Arguments.axes([], axis, shape)
        activation { |x| empty? ? x.dup : yield(x - Arrays.reduce(x, :max, along, true), along) }
      end
    end
  end
end
