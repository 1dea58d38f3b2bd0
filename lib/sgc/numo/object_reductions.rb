# frozen_string_literal: true

module SGC
  module Numo
    class RObject
      def sum(*axes, **options) = over(axes, **options) { |objects| objects.reduce(:+) || 0 }
      def prod(*axes, **options) = over(axes, **options) { |objects| objects.reduce(:*) || 1 }
      def mean(*axes, **options) = over(axes, **options) { |objects| mean_of(objects) }
      def var(*axes, **options) = over(axes, **options) { |objects| variance_of(objects) }
      def stddev(*axes, **options) = over(axes, **options) { |objects| ::Math.sqrt(variance_of(objects)) }
      def rms(*axes, **options) = over(axes, **options) { |objects| ::Math.sqrt(mean_of(objects.map { _1.abs**2 })) }

      def min(...) = self[min_index(...)].then { |least| least.is_a?(NArray) ? least.dup : least }
      def max(...) = self[max_index(...)].then { |greatest| greatest.is_a?(NArray) ? greatest.dup : greatest }
      def minmax(...) = [min(...), max(...)]
      def ptp(...) = max(...) - min(...)

      def argmin(*axes, **options) = extreme(:min_by, axes, **options) { |_, place| place }
      def argmax(*axes, **options) = extreme(:max_by, axes, **options) { |_, place| place }
      def min_index(*axes, **options) = extreme(:min_by, axes, **options) { |positions, place| positions[place] }
      def max_index(*axes, **options) = extreme(:max_by, axes, **options) { |positions, place| positions[place] }

      def cumsum(*axes, axis: nil, nan: false) = running(:+, reduced_axes(axes, axis), nan && 0)
      def cumprod(*axes, axis: nil, nan: false) = running(:*, reduced_axes(axes, axis), nan && 1)

      def argsort(along = -1, axis: along)
        objects = elements
        rewritten(Int32, checked_axes([], axis)) do |line|
          line.each_index.sort_by { |place| [objects[line[place]], place] }
        end
      end

      private

      def mean_of(objects) = (objects.reduce(:+) || 0) / objects.size.to_f

      def variance_of(objects)
        mean = mean_of(objects)
        objects.sum { |object| (object - mean).abs**2 } / (objects.size - 1).to_f
      end

      # The row-major positions in each line along some axes.
      def lines(along)
        positions = Int64.new(shape).seq.transpose(*([*0...ndim] - along + along))
        positions.flatten.to_a.each_slice([shape.values_at(*along).reduce(1, :*), 1].max).to_a
      end

      # An array of what the block gives for each line, or that itself if there is no axis left.
      def per_line(type, along, keepdims, &)
        results = lines(along).map(&)
        lengths = shape.each_with_index.filter_map { |length, axis| along.include?(axis) ? keepdims && 1 : length }
        lengths.empty? ? results.first : type.send(:from_elements, results, lengths)
      end

      def over(axes, axis: nil, keepdims: false, nan: false)
        objects = elements
        per_line(RObject, reduced_axes(axes, axis), keepdims) do |line|
          yield line.map { |position| objects[position] }.reject { |object| nan && nan?(object) }
        end
      end

      # Yields each line, and the place in it of the least or the greatest object.
      def extreme(search, axes, axis: nil, keepdims: false, nan: false)
        objects = elements
        per_line(Int32, reduced_axes(axes, axis), keepdims) do |line|
          nans, others = line.each_index.partition { |place| nan?(objects[line[place]]) }
          yield line, (nans.first if nan) || others.public_send(search) { |place| objects[line[place]] } || 0
        end
      end

      # An array of this shape, with what the block gives for each line in its place.
      def rewritten(type, along)
        results = []
        lines(along).each { |line| line.zip(yield(line)) { |position, result| results[position] = result } }
        type.send(:from_elements, results, shape)
      end

      def running(operator, along, instead_of_nan)
        objects = elements.map { |object| instead_of_nan && nan?(object) ? instead_of_nan : object }
        totals = rewritten(RObject, along) do |line|
          total = nil
          line.map { |position| total = total ? total.public_send(operator, objects[position]) : objects[position] }
        end
        finished(totals)
      end
    end
  end
end
