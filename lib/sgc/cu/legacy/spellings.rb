# frozen_string_literal: true

require "sgc/cu/context"
require "sgc/cu/device"
require "sgc/cu/legacy/launches"
require "sgc/cu/legacy/module"
require "sgc/cu/legacy/texref"
require "sgc/cu/memory"

module SGC
  # The names that the 2010 release used.
  module CU
    %i[memcpy_htod memcpy_dtoh memcpy_dtod].each do |name|
      async = :"#{name}_async"
      define_method(name) { |to, from, nbytes| CUMemory.public_send(name, to, from, nbytes) }
      define_method(async) { |to, from, nbytes, stream| CUMemory.public_send(async, to, from, nbytes, stream) }
      module_function name, async
    end

    module_function

    # @return [Integer] as {driver_version}
    def driver_get_version = CU.driver_version

    # @return [Hash{Symbol => Integer}] as {CUMemory.mem_info}
    def mem_get_info = CUMemory.mem_info

    class CUDevice # rubocop:disable Style/Documentation
      class << self
        alias get_count count
      end

      alias get_name name
      alias get_attribute attribute
      alias get_properties properties
    end

    class CUContext # rubocop:disable Style/Documentation
      class << self
        alias get_device device
        alias get_api_version api_version
        alias get_limit limit

        # @return [nil] otherwise as {limit=}
        def set_limit(limit, value)
          self.limit = limit, value
          nil
        end

        # @return [Integer] the number of {cache_config}
        def get_cache_config = CUFunctionCache.number(cache_config)

        # @return [nil] otherwise as {cache_config=}
        def set_cache_config(config)
          self.cache_config = config
          nil
        end
      end

      alias get_api_version api_version
    end

    class CUModule # rubocop:disable Style/Documentation
      alias get_function function
      alias get_global global
      alias get_texref texref
    end

    class CUDevicePtr # rubocop:disable Style/Documentation
      # @return [self] otherwise as {#free}
      def mem_free = tap(&:free)
    end

    class CUFunction # rubocop:disable Style/Documentation
      alias get_attribute attribute

      # @return [self] otherwise as {#param=}
      # @raise [ArgumentError] for an argument of another type
      def set_param(*args)
        self.param = args
        self
      rescue TypeError => e
        raise ArgumentError, e.message, cause: nil
      end

      # @return [self] otherwise as {#block_shape=}
      def set_block_shape(x, y = 1, z = 1) = tap { self.block_shape = x, y, z }

      # @return [self] otherwise as {#shared_size=}
      def set_shared_size(nbytes) = tap { self.shared_size = nbytes }

      # @return [self] otherwise as {#cache_config=}
      def set_cache_config(config) = tap { self.cache_config = config }

      # @deprecated A kernel sees its module's texture references without this.
      # @return [self]
      def set_texref(texref) = param_set_texref(-1, texref)
    end

    class CUTexRef # rubocop:disable Style/Documentation
      alias get_address address
      alias get_address_mode address_mode
      alias get_filter_mode filter_mode
      alias get_flags flags
    end
  end
end
