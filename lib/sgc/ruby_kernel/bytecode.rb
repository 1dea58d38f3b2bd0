# frozen_string_literal: true

module SGC
  # What Ruby compiled a block to. It shows whether some text is still that block's source.
  # @api private
  class Bytecode
    FORMAT = "YARVInstructionSequence/SimpleDataFormat"

    # The first block or method in some code, or nil if that is not Ruby. `locals` are the variables around it.
    def self.compile(code, locals)
      verbose = $VERBOSE
      $VERBOSE = nil
      inner = RubyVM::InstructionSequence.compile("def outer(#{locals.join(", ")})\n#{code}\nend")
      2.times { inner = inner&.to_enum(:each_child)&.first }
      new(inner) if inner
    rescue SyntaxError, EncodingError
      nil
    ensure
      $VERBOSE = verbose
    end

    # The variables that it and its blocks use, in order, and those that they declare.
    attr_reader :used, :declared

    # Its first line and column, and its last.
    attr_reader :location

    def initialize(sequence)
      dump = sequence.to_a
      @location = dump[4][:code_location]
      @used = sequence.disasm.scrub.scan(/^[| ]*\d{4,} [gs]et(?:local|blockparam)\w*\s+"?([^@\s"]+)"?@/).flatten
      @declared = []
      @outline = []
      read(dump)
    end

    # Coverage turns some optimizations off, so with it only the literals and the names can be compared.
    def same_as?(other)
      return outline == other.outline && used == other.used unless defined?(::Coverage) && ::Coverage.running?

      (other.words - words).empty? && (other.used - used).empty?
    end

    protected

    attr_reader :outline

    def words = outline.flat_map { |step| step.drop(1) } - %w[nil true false]

    private

    def read(dump)
      @declared.concat(dump[10].grep(Symbol).map(&:name))
      @outline << [:parameters, dump[10].first(dump[4][:arg_size]).grep(Symbol).inspect]
      dump[13].grep(Array).each do |name, *operands|
        step = step_of(name, operands)
        @outline << step if step
        operands.each { |operand| read(operand) if operand.is_a?(Array) && operand.first == FORMAT }
      end
    end

    # An instruction without its offsets, levels and caches, which depend on what is around the block.
    def step_of(name, operands)
      case name
      when :nop then nil
      when /\A([gs]et)(local|blockparam)/ then [Regexp.last_match(1)]
      when :putobject, /string\z/, :duparray, /constant|instancevariable|global/
        [:value, operands.first.inspect] unless operands.first == "" || operands.first.is_a?(Hash)
      else [name, *operands.grep(Hash).map { |call| call[:mid].inspect }]
      end
    end
  end
  private_constant :Bytecode
end
