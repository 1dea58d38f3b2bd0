# frozen_string_literal: true

module SGC
  # How a wait lets a fiber scheduler run its other fibers.
  # @api private
  module FiberSleep
    class << self
      # Under a scheduler with no `timeout_after`, such as async 1's, `Timeout` raises in whichever fiber is running. So
      # a fiber that is inside one holds such exceptions back while it sleeps, and takes them when it wakes.
      def call(scheduler, seconds)
        return scheduler.kernel_sleep(seconds) if scheduler.respond_to?(:timeout_after) || !inside_timeout?

        Thread.handle_interrupt(timeouts(:never)) { scheduler.kernel_sleep(seconds) }
        Thread.handle_interrupt(timeouts(:immediate)) { nil }
      end

      private

      def inside_timeout?
        file, = ::Timeout.method(:timeout).source_location if defined?(::Timeout)
        file && caller_locations.any? { _1.path == file }
      end

      def timeouts(timing)
        [StandardError, *(::Timeout::ExitException if defined?(::Timeout::ExitException))].to_h { [_1, timing] }
      end
    end
  end
  private_constant :FiberSleep
end
