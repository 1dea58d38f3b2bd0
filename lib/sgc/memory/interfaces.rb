# frozen_string_literal: true

module SGC
  module Memory
    # What a pointer answers. Each method raises `NotImplementedError` until a class provides it.
    module IMemoryPointer
      %i[ptr ptr= offset ref].each do |name|
        define_method(name) { |*| raise NotImplementedError, "#{self.class} does not implement #{name}" }
      end
    end

    # What a buffer answers. Each method raises `NotImplementedError` until a class provides it.
    module IBuffer
      include IMemoryPointer

      # What a buffer's class answers.
      module ClassMethods
        # @return [Integer] the bytes in one element
        def element_size(_type = nil) = raise(NotImplementedError, "#{self} does not implement element_size")
      end

      # @api private
      def self.included(base)
        super
        base.extend(ClassMethods)
      end

      %i[[] []= size element_size page_locked?].each do |name|
        define_method(name) { |*| raise NotImplementedError, "#{self.class} does not implement #{name}" }
      end
    end
  end
end
