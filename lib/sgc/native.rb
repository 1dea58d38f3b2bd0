# frozen_string_literal: true

require "sgc/cu/errors"
require "sgc/fiber_sleep"
require "sgc/numo_types"

# A precompiled gem has one library for each Ruby minor version. Any other build has a single one.
versioned = "sgc/#{RUBY_VERSION[/\d+\.\d+/]}/sgc_native"
require $LOAD_PATH.resolve_feature_path(versioned) ? versioned : "sgc/sgc_native"

# CUDA for Ruby.
module SGC
  # The Rust extension, and what it calls back into.
  # @api private
  module Native
    # The parent of every pointer and host buffer.
    class Pointer
      private

      def initialize_copy(other)
        super
        point_to(other, 0)
      end
    end

    # Where an object that is not one of our pointers points: another pointer of ours, `[address, size]`, or nil.
    def self.foreign_pointer(object)
      object = object.ptr if !foreign?(object) && Kernel === object && object.respond_to?(:ptr)
      return object if Pointer === object
      return unless foreign?(object)

      # Fiddle says 0, and ffi the greatest long, when they do not know the size.
      [object.to_i, (object.size if object.size.between?(1, 2**62))]
    end

    def self.numo_dtype(type) = NumoTypes.dtype_of_class(type)

    def self.sleep_fiber(scheduler, seconds) = FiberSleep.call(scheduler, seconds)

    def self.foreign?(object)
      (defined?(::FFI::Pointer) && ::FFI::Pointer === object) ||
        (defined?(::Fiddle::Pointer) && ::Fiddle::Pointer === object)
    end
    private_class_method :foreign?
  end
  private_constant :Native

  # Whether kernels run on a GPU rather than on the CPU device. The first call makes the choice, by `SGC_DEVICE`.
  #
  # @return [Boolean]
  # @raise [CU::CUNoDeviceError] if `SGC_DEVICE=gpu` and there is none
  def self.gpu? = Native.gpu?
end
