# frozen_string_literal: true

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
        def native_load(image) = super.tap { @stored&.clear }
        def native_unload = super.tap { @stored&.clear }
        def stored = frozen? ? @stored || {} : @stored ||= {}

        def initialize_copy(other)
          super
          @stored = nil
        end
      end
      private_constant :StoredState
      prepend StoredState

      # As {#load_data}. The options are hints: they are checked, and the driver compiles with its defaults.
      #
      # @param image [String]
      # @param options [Hash] keyed by {CUJitOption}
      # @return [self]
      def load_data_ex(image, options = {})
        raise TypeError, "expected a Hash of options, got #{options.class}" unless options.is_a?(Hash)

        options.each_key { |option| CUJitOption.number(option) }
        load_data(image)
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

      # @raise [NotImplementedError] always: a surface needs a CUDA array, which this API has never been able to make
      def surfref(_name)
        raise NotImplementedError, "surface references are not supported; pass the kernel a pointer instead"
      end
    end
  end
end
