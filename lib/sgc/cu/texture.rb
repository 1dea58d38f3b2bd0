# frozen_string_literal: true

require "sgc/cu/surface"

module SGC
  module CU
    # Texels that kernels sample, passed for a `cudaTextureObject_t`.
    class CUTexture < Native::Texels
      include TexelMemory

      FILTERS = %i[point linear].freeze
      ADDRESS_MODES = %i[clamp border wrap mirror].freeze
      private_constant :FILTERS, :ADDRESS_MODES

      # @param source [DeviceArray, CUSurface] an array is copied, and a surface is shared. It has one to three axes of
      #   float32, float16 or integers of up to 32 bits
      # @param filter [:point, :linear]
      # @param address [Symbol, Array<Symbol>] what lies outside: `:clamp`, `:border` (zeros), `:wrap` or `:mirror`;
      #   or one of those for each of x, y and z
      # @param normalized [Boolean] whether coordinates run from 0 to 1, which `:wrap` and `:mirror` need
      # @param channels [1, 2, 4] if more than 1, the length of a further last axis
      # @param fractions [Boolean] whether integers of 8 or 16 bits are read as floats, from -1 or 0 to 1
      # @param fetch [Boolean] whether it is for `tex1Dfetch` alone, for a launch that cannot see that
      def initialize(source, filter: :point, address: :clamp, normalized: false, channels: 1, fractions: false,
                     fetch: false)
        super()
        blends = one_of(FILTERS, filter, "filter") == :linear
        sampling = { blends:, edges: edges(address), normalized:, fractions:, fetch: }
        CUSurface === source ? share(source, sampling) : create(source, channels, sampling)
      end

      private

      def share(surface, sampling)
        native_share(surface, sampling)
        describe(surface, surface.channels)
      end

      def one_of(choices, value, what)
        return value if choices.include?(value)

        raise ArgumentError, "#{what} is one of #{choices.map(&:inspect).join(", ")}, not #{value.inspect}"
      end

      def edges(address)
        modes = Array === address ? address : [address] * 3
        raise ArgumentError, "address takes a mode for each of one to three axes" unless modes.size.between?(1, 3)

        Array.new(3) { one_of(ADDRESS_MODES, modes.fetch(_1, :clamp), "address").name }
      end
    end
  end
end
