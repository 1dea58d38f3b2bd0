# frozen_string_literal: true

require "madison/cli/help"
require "madison/cli/switches"

module Madison
  class CLI
    # A checked command line. Options are read as `options[:min_score]`.
    class Options
      include Switches

      attr_reader :command, :paths

      def initialize(arguments)
        @values = {}
        @command, *@paths = parser.parse(spelled_out(arguments.map { as_utf8(_1) }))
        @paths << "-" if @paths.empty? && !$stdin.tty? && command != "search"
        check unless reply
      end

      def [](name) = @values[name]

      # What to print in place of running a command, if anything.
      def reply
        return parser.help if self[:help] || command == "help"

        "madison #{SGC::VERSION}" if self[:version]
      end

      # Each --field's weight by its name, or nil if there is none.
      def weights = self[:fields]&.to_h { field(_1) }

      # A weight for each text that is scored. With no --field there is one text.
      def field_weights = weights&.values || [1.0]

      # The names in OTHER, in the same order.
      def other_fields = self[:other_fields]&.map { field(_1).first }

      # What a search takes.
      def search = { metric: self[:metric], engine: self[:engine], memory: self[:memory]&.<<(20) }.compact

      private

      # A column's name may itself have a colon.
      def field(text)
        name, _, weight = text.rpartition(":")
        number = Float(weight, exception: false) unless name.empty?
        number ? [name, number] : [text, 1.0]
      end

      # Names are compared with a file's, which are UTF-8 whatever the locale. A path may be any bytes.
      def as_utf8(argument) = argument.dup.force_encoding("UTF-8").then { _1.valid_encoding? ? _1 : _1.b }

      def spelled_out(arguments)
        switches = arguments.take_while { _1 != "--" }
        switches.map { |word| word.sub(/\A--\w+(?==|\z)/) { SHORTENED.fetch(_1, _1) } } + arguments.drop(switches.size)
      end

      def parser
        @parser ||= OptionParser.new(Help::INTRODUCTION, 26) do |parser|
          SECTIONS.each do |heading, options|
            parser.separator("\n#{heading}:")
            options.each { |name, switch| parser.on(*switch) { set(name, _1) } }
          end
          parser.separator(Help::CLOSING)
        end
      end

      def set(name, value)
        value = value.dup.force_encoding("UTF-8").scrub if value.is_a?(String) && !PATHS.include?(name)
        value = value == "auto" ? :auto : value.to_f if name == :min_score
        # OptionParser gives false for a switch whose name starts with "no".
        @values[name] = REPEATED.include?(name) ? [*@values[name], value] : value || true
      end

      def check
        refuse "name a command: #{COMMANDS.join(", ")}" unless command
        unless COMMANDS.include?(command)
          refuse "#{command.inspect} is not a command; choose from #{COMMANDS.join(", ")}"
        end
        check_takers
        command == "search" ? check_search : check_paths
        check_numbers
        check_scoring
        check_fields
        check_other
      end

      def check_takers
        ONLY_FOR.each do |takers, names|
          names.each { refuse "#{command} takes no #{flag(_1)}" if self[_1] && !takers.include?(command) }
        end
      end

      def check_paths
        refuse "name a file, or pipe records to standard input" if paths.empty?
        refuse "#{command} takes one file" if %w[dedupe index].include?(command) && paths.size > 1
        refuse "link takes two files; to find duplicates within one, use groups" if command == "link" && paths.one?
        refuse "give one file or two, not #{paths.size}" if paths.size > 2
        refuse "standard input can be read only once" if [*paths, self[:truth]].count("-") > 1
      end

      def check_search
        refuse "name an index, and then what to search for" if paths.empty?
        refuse "give queries as arguments or with --queries, not both" if paths.size > 1 && self[:queries]
        refuse "say what to search for, or name a file with --queries" if paths.one? && !self[:queries] && $stdin.tty?
      end

      def check_numbers
        @values.slice(:top, :min_score, :memory).reject { |_, number| number == :auto }.each do |name, number|
          refuse "#{flag(name)} must be above 0, not #{number}" unless number.positive?
          refuse "#{flag(name)} is too large" unless number < (name == :min_score ? Float::INFINITY : 2**40)
        end
      end

      def check_scoring
        score = self[:min_score]
        if [nil, :cosine].include?(self[:metric])
          if score.is_a?(Float) && score > 1
            refuse "--min-score is #{score}, but no cosine is above 1; for 80%, write 0.8"
          end
        elsif score == :auto || self[:fields]
          refuse "--min-score auto and --field are for cosines; leave out --metric"
        end
      end

      def check_fields
        return unless self[:fields]

        refuse "give --field or --column, not both" if self[:columns]
        refuse "with --field, name the columns of OTHER with --other-field" if self[:other_columns]
        twice, = self[:fields].map { field(_1).first }.tally.find { |_, count| count > 1 }
        refuse "--field #{twice} is given twice" if twice
        odd, = weights.find { |_, weight| !weight.between?(1e-4, 1e4) } unless command == "index"
        refuse "the weight of #{odd} must be from 0.0001 to 10000; to demand that it agrees, use --same" if odd
      end

      def check_other
        given = @values.keys.find { _1.start_with?("other_") }
        refuse "#{flag(given)} needs a second file" if given && paths.one?
        { other_fields: :fields, other_same: :same }.each do |other, own|
          refuse "give one #{flag(other)} for each #{flag(own)}" if self[other] && self[other].size != self[own]&.size
        end
      end

      def flag(name) = Switches.flag(name)
      def refuse(message) = raise(UsageError, message)
    end
  end
end
