# frozen_string_literal: true

require "sgc/cu/legacy/jit_options"
require "sgc/cu/legacy/launches"
require "sgc/cu/legacy/texref"
require "sgc/cu/module"

module SGC
  module CU
    class CUModule # rubocop:disable Style/Documentation
      # What the driver once kept with a module's kernels and texture references, for as long as that code is loaded.
      # @api private
      module StoredState
        private

        def native_function(name) = super.send(:share_stored, stored)
        def native_load(image, options) = super.tap { @stored&.clear }
        def native_unload = super.tap { @stored&.clear }
        def stored = frozen? ? @stored || {} : @stored ||= {}

        def initialize_copy(other)
          super
          @stored = nil
        end
      end
      private_constant :StoredState
      prepend StoredState

      # As {#load_data}, with the options of the driver's compiler. {#log} then says what that made.
      #
      # @param image [String]
      # @param options [Hash] keyed by {CUJitOption}. A String for either log buffer receives that log. For `WALL_TIME`,
      #   or a log buffer without a String, the Hash receives the answer
      # @return [self]
      def load_data_ex(image, options = {})
        JitOptions.new(options).reporting do |numbers|
          native_load(image, numbers)
          log
        end
        self
      end

      # As {#load_data}, which takes fat binaries too.
      #
      # @param image [String]
      # @return [self]
      def load_fat_binary(image) = load_data(image)

      # @param name [String, Symbol] of a `.texref` in the module's PTX
      # @return [CUTexRef]
      # @raise [CUReferenceNotFoundError]
      def texref(name)
        native = native_texref(text(name))
        texref = stored[text(name)]
        texref&.send(:usable?) ? texref : stored[text(name)] = CUTexRef.new.send(:open_for, native)
      end

      # @raise [NotImplementedError] always: CUDA 12 removed surface references, and this API never had a class for one
      def surfref(_name)
        raise NotImplementedError, "CUDA no longer has surface references; pass a CUSurface for a cudaSurfaceObject_t"
      end
    end
  end
end
