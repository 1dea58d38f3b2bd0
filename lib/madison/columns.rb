# frozen_string_literal: true

module Madison
  # Turns the records that {Madison.link} is given into columns of texts.
  #
  # @api private
  class Columns
    attr_reader :weights

    def initialize(fields:, same:)
      fields = Array(fields).to_h { [_1, 1] } unless fields.nil? || fields.is_a?(Hash)
      @keys = fields&.keys
      @same = Array(same)
      @same_names = @same.map(&:to_s)
      @weights = fields ? fields.map { |key, weight| weight_of(key, weight) } : [1.0]
    end

    # The scored columns, and those that must agree.
    def of(records, name)
      records = list(records, name)
      same = @same.map { column(records, _1, name) }
      return [@keys.map { column(records, _1, name) }, same] if @keys

      [[records.each_with_index.map { |record, place| text(scored(record)) { "#{name}[#{place}]" } }], same]
    end

    private

    # The `to_a` of a CSV::Table would add its header.
    def list(records, name)
      return records.each_entry.to_a if records.is_a?(Enumerable) && !records.is_a?(Hash)

      raise TypeError, "#{name} must be a list of records, not #{records.class}; put a single one in an Array"
    end

    def weight_of(key, weight)
      return weight.to_f if weight.is_a?(Numeric) && weight.real?

      raise TypeError, "the weight of #{key} must be a number, not #{weight.inspect}"
    end

    def keyed?(record) = record.respond_to?(:each_pair) || (defined?(Data) && record.is_a?(Data))

    def scored(record)
      return record unless keyed?(record)

      record.to_h.filter_map { |key, value| value unless @same_names.include?(key.to_s) }
    end

    # A Symbol and a String of one name are one key.
    def column(records, key, name)
      spellings = [key, key.to_s, key.to_s.to_sym].uniq
      found = records.none?
      texts = records.each_with_index.map do |record, place|
        values = values_of(record) { "#{name}[#{place}]" }
        spelling = spellings.find { values.key?(_1) }
        found ||= spelling
        text(spelling && values[spelling]) { "the #{key} of #{name}[#{place}]" }
      end
      return texts if found

      raise ArgumentError, "no record of #{name} has #{key.inspect}; the first has " \
                           "#{values_of(records.compact.first).keys.map(&:inspect).join(", ")}"
    end

    def values_of(record)
      return record.to_h if record.nil? || keyed?(record)

      raise TypeError, "#{yield} is #{record.class}; fields: and same: need records that are Hashes"
    end

    def text(value, &)
      return value.flatten.map { utf8(single(_1, &)) }.reject(&:empty?).join(" ") if value.is_a?(Array)

      single(value, &)
    end

    def single(value)
      return value if value.is_a?(String)
      # What has no text of its own would be compared by its address.
      return value.to_s unless value.is_a?(Enumerable) || value.class.instance_method(:to_s).owner == Kernel

      raise TypeError, "#{yield} is or holds #{value.class}; expected a String, a number, or a Hash of those"
    end

    # Bytes that claim no encoding are UTF-8, as everywhere in Madison.
    def utf8(text)
      return text if text.encoding == Encoding::UTF_8

      is_bytes = [Encoding::BINARY, Encoding::US_ASCII].include?(text.encoding)
      is_bytes ? text.dup.force_encoding("UTF-8") : text.encode("UTF-8")
    end
  end
  private_constant :Columns
end
