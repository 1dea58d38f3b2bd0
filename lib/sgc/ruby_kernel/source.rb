# frozen_string_literal: true

require "sgc/native"
require "sgc/ruby_kernel/script"

module SGC
  # The parsed code of a block or a String, and the way to read what it captures.
  # @api private
  class KernelSource
    # What all the Procs of one block in the program share. `reading` is the Ruby of a lambda that gives its captures,
    # and `locals` are those if all are local variables.
    Code = Struct.new(:parsed, :reading, :locals, :name, :place)

    class << self
      def of(text, binding, block)
        raise ArgumentError, "give a block or a String of Ruby, and not both" if text.nil? == block.nil?
        return of_block(block) if block
        raise TypeError, "the code is a String of Ruby, not #{text.inspect[0, 80]}" unless text.is_a?(String)
        raise TypeError, "binding: is a Binding, not #{binding.inspect[0, 80]}" unless binding in nil | Binding

        of_text(utf8(text), binding || TOPLEVEL_BINDING.eval("Object.new.instance_eval { binding }"), binding)
      end

      def utf8(text) = text.dup.force_encoding("UTF-8").scrub

      private

      def of_block(block)
        sequence = RubyVM::InstructionSequence.of(block)
        raise KernelError, "#{block.inspect} has no source; write a block, as in `{ |x| x.abs }`" unless sequence

        code = kept_with(sequence) { read(sequence, block) }
        new(code, code.reading && block.binding) { block }
      end

      # The wrapper lasts as long as the block's bytecode does. Ruby 4.0 freezes it, and 3.2 has no WeakKeyMap.
      def kept_with(sequence)
        return (@codes ||= ObjectSpace::WeakKeyMap.new)[sequence] ||= yield if sequence.frozen?

        sequence.instance_variable_get(:@sgc_code) || sequence.instance_variable_set(:@sgc_code, yield)
      end

      def read(sequence, block)
        bytecode = Bytecode.new(sequence)
        visible = block.binding.local_variables.map(&:name).grep_v(/\A_\d\z/) & bytecode.used
        found = Script.find(sequence, bytecode, visible)
        place = [utf8(sequence.path), bytecode.location.first.clamp(0..)]
        code(place, found.parts, [found.opening, ""], visible - bytecode.declared, visible)
      end

      def of_text(text, binding, given)
        wrapper = case text
                  when /\A\s*(->|def\b|(proc|lambda)\s*(\{|do\b))/ then ["", ""]
                  when /\A\s*(\{|do\b)/ then ["proc ", ""]
                  else ["proc {", "\n}"]
                  end
        locals = given ? given.local_variables.map(&:name) : []
        new(code(["(kernel)", 1], ["", text, ""], wrapper, locals, locals), binding) do
          value = binding.eval(wrapper.join(text))
          value.is_a?(Symbol) ? binding.receiver.method(value).to_proc : value
        end
      end

      def code(place, parts, wrapper, scope, visible)
        parsed = Native::ParsedBlock.parse(*place, parts, wrapper, scope, visible)
        captures = parsed.captures
        name = parts[0].scan(/(\w+)\s*(?:\|\|)?[=:]\s*(?:::)?SGC\.kernel/).last&.first
        locals = captures.map(&:to_sym) if captures.any? && (captures - visible).empty?
        Code.new(parsed, ("-> { [#{captures.join(", ")}] }" if captures.any?), locals, name, place).freeze
      end
    end

    # The block makes the code a Proc.
    def initialize(code, binding, &making)
      @code = code
      @binding = binding
      @making = making
    end

    # A lambda that gives the values which the code captures, or nil if there are none.
    def reader = @reader ||= @code.reading && @binding.eval(@code.reading, *@code.place)

    # The same for one use. It is slower to call, and spares local variables the cost of `eval`.
    def passing_reader = @code.locals ? -> { @code.locals.map { |name| @binding.local_variable_get(name) } } : reader

    def parsed = @code.parsed
    def name = @code.name
    def place = @code.place.join(":")
    def to_proc = @to_proc ||= @making.call
  end
  private_constant :KernelSource
end
