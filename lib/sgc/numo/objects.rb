# frozen_string_literal: true

module SGC
  module Numo
    # It keeps its objects in an Array, and their positions there in an array of integers. A view shares the first, and
    # has a view of the second.
    class RObject
      class << self
        def cast(data)
          return data if data.is_a?(RObject)
          return from_elements(data.flatten.to_a, data.shape) if data.is_a?(NArray)

          is_list = Nesting.sequence?(data) || (Casting.array_like?(data) && !data.is_a?(Numeric))
          is_list ? super : from_elements([data], [])
        end

        private

        def from_elements(elements, shape) = allocate.send(:take, elements.dup, Int64.new(shape).seq)
      end

      def initialize(*shape)
        places = Int64.new(*shape).seq
        take(Array.new(places.size, 0), places)
      end

      def shape = @places.shape
      def size = @places.size
      def ndim = @places.ndim
      def contiguous? = @places.contiguous?

      def to_a = objects_at(@places.to_a, [ndim, 1].max)

      def free
        @objects.fill(nil)
        nil
      end

      def [](*indices)
        places = @places[*indices]
        places.is_a?(NArray) ? view_at(places) : @objects[places]
      end

      def []=(*indices, values)
        check_mutable
        places = Int64.cast(@places[*indices])
        is_one = places.ndim.zero? && !values.is_a?(NArray)
        objects = is_one ? [values] : fitted(values, places.shape).spread(places.shape)
        places.flatten.to_a.zip(objects) { |place, object| @objects[place] = object }
      end

      def fill(object) = store(RObject.new.tap { |one| one[0] = object })

      def reshape(*lengths) = dup.reshape!(*lengths)

      def reshape!(*lengths)
        check_mutable
        @places = @places.view.reshape!(*lengths)
        self
      end

      def tile(...) = view_at(@places.tile(...)).dup
      def repeat(...) = view_at(@places.repeat(...)).dup
      def triu(offset = 0) = kept(Bit.ones(shape).triu(offset))
      def tril(offset = 0) = kept(Bit.ones(shape).tril(offset))

      def to_binary = raise(TypeError, "objects have no packed form; cast them to a class of numbers first")
      alias swap_byte to_binary

      protected

      def elements = @places.flatten.to_a.map { |place| @objects[place] }

      # The elements, as often as it takes to fill a shape.
      def spread(lengths) = lengths == shape ? elements : view_at(Int64.new(lengths).store(@places)).elements

      private

      def take(objects, places)
        @objects = objects
        @places = places
        self
      end

      def initialize_copy(other)
        take(other.elements, Int64.new(other.shape).seq)
      end

      def view_at(places) = self.class.allocate.send(:take, @objects, places).tap { |view| view.freeze if frozen? }
      def viewed(&) = view_at(@places.send(:viewed, &))
      def reversed_axes = view_at(@places.transpose)
      def view? = Roam.view?(@places)
      def objects_at(places, depth) = places.map { |place| depth == 1 ? @objects[place] : objects_at(place, depth - 1) }
      def kept(mask) = dup.tap { |copy| copy[~mask] = 0 }
      def common_type(_other) = RObject
      def element_text(object) = object.to_s
      def inspected(object) = object.inspect
      def dumped_elements = elements
      def load_elements(objects) = store(RObject.send(:from_elements, objects, shape))
      def unpacked(_bytes) = to_binary
    end
  end
end
