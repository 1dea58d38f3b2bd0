# frozen_string_literal: true

require "sgc/cu/struct/layout"

module SGC
  module CU
    # A C struct, with C's padding, that a kernel takes by value.
    #
    # @example
    #   Particle = CUStruct.define(id: :int32, mass: :float64, position: [:float32, 3], trail: :pointer)
    #   step.call(Particle.new(id: 7, mass: 1.5, position: [0, 0, 1], trail: array), threads: 1)
    class CUStruct
      class << self
        # @param fields [Hash] each name with a dtype, `:pointer`, a vector type such as `:float4`, another struct
        #   class, or `[type, count]`
        # @yield a body for the class
        # @return [Class]
        def define(**fields, &)
          with_layout(StructLayout::Record.new(fields), &)
        end

        # @param bytes [Integer] a power of two, as in `__align__(bytes)`
        # @return [Class] the same struct, aligned to at least so many bytes
        def aligned(bytes) = with_layout(StructLayout::Record.new(layout.declared, bytes))

        # @return [Array<Symbol>]
        def members = layout.fields.keys

        # @return [Integer] C's `sizeof`
        def bytesize = layout.size

        # @return [Integer] C's `alignof`
        def alignment = layout.alignment

        # @param name [Symbol]
        # @return [Integer] C's `offsetof`
        def offset_of(name) = layout.field(name).offset

        # @param binary [String] exactly {bytesize} bytes
        # @return [CUStruct]
        def from_binary(binary)
          raise TypeError, "expected a packed String, got #{binary.class}" unless binary.is_a?(String)
          raise ArgumentError, "expected #{bytesize} bytes, got #{binary.bytesize}" if binary.bytesize != bytesize

          new(**layout.read(binary, 0))
        end

        private

        def layout
          @layout || (superclass.send(:layout) if self < CUStruct) or raise TypeError,
                                                                            "declare fields with CUStruct.define"
        end

        def with_layout(layout, &body)
          Class.new(self) do
            @layout = layout
            layout.fields.each_key do |name|
              next if CUStruct.public_method_defined?(name, false) || %i[class send layout initialize].include?(name)

              define_method(name) { self[name] }
              define_method(:"#{name}=") { |value| self[name] = value }
            end
            class_eval(&body) if body
          end
        end
      end

      # @param values [Hash] fields that are left out are zero
      def initialize(**values)
        @values = layout.zero
        values.each { |name, value| self[name] = value }
      end

      # @param name [Symbol]
      # @return [Object]
      def [](name) = to_h.fetch(layout.field(name).name)

      # @param name [Symbol]
      # @raise [TypeError, RangeError, ArgumentError] if the field cannot hold the value
      def []=(name, value)
        @values = to_h.merge(name => layout.field(name).checked(value))
      end

      # @return [Hash{Symbol => Object}]
      def to_h = (@values || layout.zero).dup

      # A pointer is written as its address, which does not keep its memory alive.
      #
      # @return [String] the bytes, as C lays them out
      def to_binary
        binary, _, pointers = kernel_layout
        pointers.each { |offset, pointer| binary[offset, 8] = [StructLayout::Pointer.address(pointer)].pack("Q") }
        binary
      end

      # @return [Boolean]
      def ==(other) = self.class === other && to_h == other.to_h # rubocop:disable Style/CaseEquality

      # @return [String]
      def inspect
        fields = to_h.map { |name, value| "#{name}=#{value.inspect}" }
        "#<#{self.class.name || "CUStruct"} #{fields.join(" ")}>"
      end

      private

      def layout = self.class.send(:layout)

      # What a launch needs: the bytes, their alignment, and each pointer with its offset.
      def kernel_layout
        binary, pointers = layout.pack(to_h)
        [binary, layout.alignment, pointers]
      end
    end
  end
end
