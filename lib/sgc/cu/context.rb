# frozen_string_literal: true

require "sgc/cu/handle"

module SGC
  module CU
    # The home of memory, modules, streams and events on one device.
    #
    # Each Ruby thread has a stack of contexts. New objects go in the top one, or in device 0's primary context if
    # there is none. Every object remembers its context, and works from any thread. A block's context is not seen
    # outside it, even while its fiber is suspended.
    class CUContext
      include Handle

      class << self
        # Makes a context, and pushes it. With a block, destroys it afterwards and gives the block's value.
        #
        # @param flags [Symbol, Integer, Array] {CUContextFlags}
        # @param device [CUDevice]
        # @yieldparam context [CUContext]
        # @return [CUContext, Object]
        def create(flags = 0, device) # rubocop:disable Style/OptionalArguments
          return new.create(flags, device) unless block_given?

          in_block do
            context = new.create(flags, device)
            yield context
          ensure
            context.destroy if context&.alive?
          end
        end

        # @return [CUContext] the top of this thread's stack, or an empty handle
        def current = Native.thread_context || new

        # @param context [CUContext, nil] replaces the top of the stack; nil or an empty handle removes it
        def current=(context)
          checked(context || new).send(:make_current)
        end

        # @return [CUContext] the context taken off the stack
        # @raise [CUInvalidContextError] if there is none
        def pop_current = Native.pop_context

        # @return [CUDevice] the current context's
        def device = Native.context.device

        # @return [Integer] the current context's
        def api_version = Native.context.api_version

        # @param limit [Symbol, Integer] a {CULimit}
        # @return [Integer]
        def limit(limit) = Native.context.send(:setting, CULimit.number(limit))

        # Waits for queued work, and sets a limit: `CUContext.limit = :STACK_SIZE, 8192`.
        #
        # @param pair [Array] a {CULimit} and its value
        def limit=(*pair)
          limit, value, *rest = pair.flatten
          raise ArgumentError, "give a limit and its value: limit = :STACK_SIZE, 8192" if value.nil? || rest.any?

          Native.context.send(:set_setting, CULimit.number(limit), value)
        end

        # @return [Symbol] a {CUFunctionCache}
        def cache_config = Native.context.send(:setting, nil).then { CUFunctionCache[_1] || _1 }

        # @param config [Symbol, Integer] a {CUFunctionCache}
        def cache_config=(config)
          Native.context.send(:set_setting, nil, CUFunctionCache.number(config))
        end

        # Waits for all work in the current context. Other threads run meanwhile, and interrupts end the wait.
        #
        # @return [nil]
        def synchronize
          Native.context.synchronize
          nil
        end

        # Lets the current context's kernels use another's memory.
        #
        # @param context [CUContext]
        # @param flags [Integer] 0
        # @return [Class]
        def enable_peer_access(context, flags = 0)
          raise Error.for_status(CUResult::ERROR_INVALID_VALUE, "peer access takes no flags") unless flags.eql?(0)

          Native.context.send(:peer_access, checked(context), true)
          self
        end

        # @param context [CUContext]
        # @return [Class]
        def disable_peer_access(context)
          Native.context.send(:peer_access, checked(context), false)
          self
        end

        private

        # What the block pushes is its fiber's own, and is taken off when it ends.
        def in_block
          depth = Native.open_context_block
          yield
        ensure
          Native.close_context_block(depth) if depth
        end

        def checked(context) = CUContext === context ? context : raise(TypeError, "expected a CUContext")
      end

      # Makes a context for this handle, and pushes it.
      #
      # @param flags [Symbol, Integer, Array] {CUContextFlags}
      # @param device [CUDevice]
      # @return [self]
      def create(flags = 0, device) # rubocop:disable Style/OptionalArguments
        native_create(CUContextFlags.number(flags), device)
        self
      end

      # Waits for its work, and destroys it. Its objects raise from then on.
      #
      # @return [nil]
      def destroy = native_end(false)

      # Raises the use count.
      #
      # @param flags [Integer] 0
      # @return [self]
      def attach(flags = 0)
        raise Error.for_status(CUResult::ERROR_INVALID_VALUE, "attach takes no flags") unless flags.eql?(0)

        native_attach
        self
      end

      # Lowers the use count, and destroys the context when it reaches zero.
      #
      # @return [nil]
      def detach = native_end(true)

      # @return [self]
      def push_current
        native_push
        self
      end

      # Makes the context current for the block.
      #
      # @yieldparam context [self]
      # @return [Object] the block's value
      def use = CUContext.send(:in_block) { yield push_current }

      # @return [Boolean] whether `other` is a handle of the same context
      def ==(other) = equal?(other) || (CUContext === other && same_as?(other))

      # Waits for all its work. Other threads run meanwhile, and interrupts end the wait.
      #
      # @return [self]
      def synchronize
        native_synchronize
        self
      end

      # @return [Boolean] false if it is empty, destroyed or reset
      def alive? = native_alive?

      # @return [CUDevice]
      def device = native_device

      # @return [Integer]
      def api_version = native_api_version
    end
  end
end
