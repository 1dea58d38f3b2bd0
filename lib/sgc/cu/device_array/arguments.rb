# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # Checks shapes and axes as users give them.
      # @api private
      module Arguments
        module_function

        # Lengths come one by one or in an Array. The extension checks each.
        def shape(lengths) = lengths.size == 1 && lengths.first.is_a?(Array) ? lengths.first : lengths

        # An axis of `shape` counted from 0, where `extra` more may be about to be added.
        def axis(axis, shape, extra: 0)
          raise TypeError, "an axis is an Integer, not #{axis.inspect}" unless axis.is_a?(Integer)

          count = shape.size + extra
          raise ArgumentError, "there is no axis #{axis} in the shape #{shape}" if axis >= count || axis < -count

          axis % count
        end

        # The axes that a reduction was given, by position or by keyword. None stands for all.
        def axes(listed, keyword, shape)
          return [axis(keyword, shape)] if keyword.is_a?(Integer) && listed.empty?
          return (0...shape.size).to_a if listed.empty? && keyword.nil?
          raise ArgumentError, "give axes as arguments or with axis:, not both" unless listed.empty? || keyword.nil?

          distinct_axes((keyword.nil? ? listed : [keyword]).flatten, shape)
        end

        def distinct_axes(given, shape)
          axes = given.flat_map { |one| one.is_a?(Range) ? range(one, shape) : axis(one, shape) }
          raise ArgumentError, "the axes #{given} name one axis twice" unless axes.uniq.size == axes.size

          axes.sort
        end

        def range(range, shape)
          ends = [range.begin || 0, range.end || -1].map { |one| one == shape.size ? one : axis(one, shape) }
          Range.new(*ends, range.exclude_end? && range.end).map { |one| axis(one, shape) }
        end

        # The one axis of a scan or a sort, or nil for all the elements in row-major order.
        def optional_axis(listed, keyword, shape)
          raise ArgumentError, "give the axis as an argument or with axis:, not both" if listed && keyword

          given = listed.nil? ? keyword : listed
          axis(given, shape) unless given.nil?
        end

        def number(value, name)
          raise TypeError, "#{name} must be a number, not #{value.inspect}" unless value.is_a?(Numeric)

          HostData.real(value)
        end

        # The Symbol of a dtype, which may be given as a class of Numo's.
        def dtype(value) = value.is_a?(Class) ? Arrays.promote(value, value) : value

        def integer(value, name)
          value.is_a?(Integer) ? value : raise(TypeError, "#{name} must be an Integer, not #{value.inspect}")
        end

        def count(value, name)
          integer(value, name).negative? ? raise(ArgumentError, "#{name} is #{value}, and must not be negative") : value
        end

        # One of a few Symbols, which may also be given as a String.
        def choice(value, name, choices)
          choices.find { |choice| choice == value || choice.name == value } or
            raise ArgumentError, "#{name} is one of #{choices.map(&:inspect).join(", ")}, not #{value.inspect}"
        end

        def array(value, near: nil) = value.is_a?(DeviceArray) ? value : HostData.upload(value, near:)
      end
      private_constant :Arguments
    end
  end
end
