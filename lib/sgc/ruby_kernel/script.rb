# frozen_string_literal: true

require "sgc/ruby_kernel/bytecode"
require "sgc/ruby_kernel/error"

# A console's lines are in no file, and Ruby keeps them only if it is asked to.
RubyVM.keep_script_lines = true if defined?(IRB) || defined?(Pry) || defined?(IRuby)

module SGC
  # Finds the text that a block was compiled from.
  # @api private
  module Script
    # `parts` are the text before the block on its first line, the block, and the text after it on its last.
    # `opening` makes the block a whole expression.
    Found = Struct.new(:parts, :opening)

    class << self
      # `locals` are the variables around the block.
      def find(sequence, bytecode, locals)
        lines = lines_of(sequence)
        refuse(sequence, "its source cannot be found; Ruby keeps none for `eval` or for standard input") unless lines
        first, _, last = bytecode.location
        # The lines of a console or an `eval` may be numbered from anywhere.
        starts = sequence.script_lines ? [first - 1, *lines.each_index] : [first - 1]
        # Prism counts a byte order mark among the columns, and the older parser does not.
        unmarked = [lines.first.to_s.b.delete_prefix("\uFEFF".b), *lines.drop(1)]
        [lines, unmarked].uniq.product(starts) do |text, start|
          found = verified(cut(text[start, last - first + 1], bytecode.location), bytecode, locals)
          return found if found
        end
        refuse(sequence, "its source has changed since it was loaded; load the file again")
      end

      private

      def refuse(sequence, problem)
        file = sequence.path
        line = sequence.first_lineno
        raise KernelError.new("#{file}:#{line}: this block cannot be compiled, because #{problem}, " \
                              "or give the code as a String, as in SGC.kernel(\"|x| x[0] = 1\")", file, line)
      end

      def lines_of(sequence)
        return sequence.script_lines.map(&:b) if sequence.script_lines
        return one_liner if sequence.path == "-e"

        path = sequence.absolute_path || sequence.path
        File.binread(path).lines if File.file?(path)
      rescue SystemCallError
        nil
      end

      def one_liner
        arguments = File.binread("/proc/self/cmdline").split("\0")
        codes = arguments.zip(arguments.drop(1)).filter_map do |argument, following|
          attached = argument[/\A-[adlnpsvw]*e(.*)/m, 1]
          attached&.empty? ? following : attached
        end
        codes.join("\n").lines
      end

      def cut(lines, (first, from, last, to))
        return unless lines&.size == last - first + 1 && to <= lines.last.bytesize

        text = lines.join
        ending = text.bytesize - lines.last.bytesize + to
        [0...from, from...ending, ending..].map do |range|
          text.byteslice(range).to_s.dup.force_encoding("UTF-8").scrub.delete_prefix("\uFEFF")
        end
      end

      # Rubies differ in whether the place of a lambda takes in its arrow.
      def verified(parts, bytecode, locals)
        return unless parts

        openings = parts[1].start_with?("->") ? [""] : ["proc ", "->"]
        opening = openings.find do |one|
          compiled = Bytecode.compile(one + parts[1], locals)
          compiled && bytecode.same_as?(compiled)
        end
        Found.new(parts, opening) if opening
      end
    end
  end
  private_constant :Script
end
