# frozen_string_literal: true

require "sgc/cu/buffers"
require "sgc/record/types"

module SGC
  # The parent of the structs: typed fields, zero at first, each with a reader and a writer.
  #
  # Array fields are Arrays and nested structs are structs, both live: changing one changes its owner.
  class Record
    class << self
      # @return [Record] a struct of zeros
      def allocate = super.tap { |record| record.send(:clear) }

      private

      # @param types [Hash] each field's type: a key of `Types::PLAIN`, an enum, a struct, or `[type, length]`
      def fields(**types)
        @types = types.transform_values { |type| Types.for(type) }.freeze
        @names = {}
        spellings(**types.to_h { |name, _| [name, name] })
      end

      def spellings(**names)
        @names.merge!(names)
        names.each do |spelling, name|
          define_method(spelling) { @values[name] }
          define_method(:"#{spelling}=") { |value| self[name] = value }
        end
      end

      # Adds the 2010 spelling of each field that is not given in `irregular`.
      def camel_case(**irregular)
        regular = (@types.keys - irregular.values).grep(/_/)
        spellings(**regular.to_h { |name| [name.to_s.gsub(/_./) { _1[1].upcase }.to_sym, name] }, **irregular)
      end

      def types = @types || superclass.send(:types)
      def names = @names || superclass.send(:names)
    end

    def initialize
      clear
    end

    # @param field [Symbol] in either spelling
    # @return [Object] the field's value
    # @raise [ArgumentError] if there is no such field
    def [](field) = @values[name_of(field)]

    # @param field [Symbol] in either spelling
    # @param value [Object]
    # @raise [ArgumentError] if there is no such field
    # @raise [TypeError, RangeError] if the field cannot hold the value
    def []=(field, value)
      name = name_of(field)
      @values[name] = types[name].assign(@values[name], value)
    end

    # @return [Array<Symbol>] the fields' names, in order
    def members = @values.keys

    # @return [Array] the fields' values, in order
    def values = @values.values

    # @return [Hash{Symbol => Object}]
    def to_h = @values.dup

    # @return [Boolean] whether `other` is the same kind of struct with equal values
    def ==(other) = other.is_a?(self.class) && values == other.values

    # @return [String]
    def inspect = "<#{self.class.name} #{@values.map { |name, value| "#{name}=#{value.inspect}" }.join(" ")}>"
    alias to_s inspect

    # Writes the fields out as C lays them out. The address is the same each time, and is valid while the struct or
    # the result is alive; writes to it do not come back.
    #
    # @return [Address]
    def to_ptr
      type = Types.for(self.class)
      bytes, = type.c_type.pack(type.to_c(self))
      @bytes ||= CU::MemoryBuffer.new(bytes.bytesize)
      Native.copy(@bytes, bytes, bytes: bytes.bytesize)
      @bytes.ptr
    end

    # @return [self] which has `[]`, `[]=`, `members`, `values` and `to_ptr`, as the FFI struct had
    def to_api = self

    private

    def types = self.class.send(:types)

    def clear
      @values = types.transform_values(&:zero)
      @bytes = nil
    end

    def initialize_copy(original)
      clear
      original.to_h.each { |name, value| self[name] = value }
    end

    def name_of(field)
      self.class.send(:names).fetch(field) do
        raise ArgumentError, "#{self.class.name} has no field #{field.inspect}; its fields are #{members.join(", ")}"
      end
    end
  end
  private_constant :Record
end
