# frozen_string_literal: true

require "optparse"
require "madison/cli/help"

module Madison
  class CLI
    # A checked command line. Options are read as `options[:min_score]`.
    class Options
      COMMANDS = %w[top pairs groups dedupe heatmap index search].freeze
      COMPARING = (COMMANDS - %w[index search]).freeze

      # The options that only some commands take.
      ONLY_FOR = {
        top: %w[top search], min_score: COMMANDS - %w[heatmap index], title: %w[heatmap],
        format: %w[top pairs groups search], bom: COMMANDS - %w[heatmap index], tokens: COMMANDS - %w[search],
        metric: COMPARING, engine: COMPARING, memory: COMPARING, fields: %w[index], where: %w[search],
        queries: %w[search], other_columns: COMPARING, other_id: COMPARING
      }.freeze

      REPEATED = %i[columns other_columns fields where].freeze

      # Each option's switches, the values it accepts, and its help.
      SECTIONS = {
        "Input" => {
          columns: ["-c", "--column NAME", "The column or JSON field to compare, by name or",
                    "number; repeat it to join several"],
          id: ["--id NAME", "The column that identifies a record (default:", "records are numbered from 1)"],
          other_columns: ["--other-column NAME", "The column in OTHER, where it differs"],
          other_id: ["--other-id NAME", "The id in OTHER, where it differs"],
          input_format: ["--input-format FORMAT", %i[lines csv tsv jsonl],
                         "lines, csv, tsv or jsonl (default: by extension)"],
          encoding: ["--encoding NAME", "For text not in UTF-8, UTF-16 or Windows-1252"],
          delimiter: ["--delimiter CHARACTER", /\A(?:tab|\\t|[\t -!#-~])\z/, "Default: found among , ; | and tab"],
          no_header: ["--no-header", "The first row of a table is a record"],
          no_quotes: ["--no-quotes", "Quotation marks in a table are ordinary text"]
        },
        "Matching" => {
          tokens: ["-t", "--tokens KIND", %i[words trigrams names], "words (default), trigrams for typos, or names,",
                   "which also ignores accents (default for index)"],
          top: ["-k", "--top COUNT", OptionParser::DecimalInteger, "Matches for each record (default: 10)"],
          min_score: ["-s", "--min-score SCORE", Float, "The least score that counts (default: 0.8;",
                      "for top and search, anything above 0)"],
          metric: ["--metric NAME", %i[cosine dot sqrt_dot], "cosine (default), dot or sqrt_dot"],
          engine: ["--engine NAME", %i[cuda native], "cuda or native (default: the quicker)"],
          memory: ["--memory MIB", OptionParser::DecimalInteger, "The working memory to stay within"]
        },
        "Indexes" => {
          fields: ["--field NAME[:WEIGHT]", "A column to score on its own; repeat it. One of",
                   "weight 0 is only for --where"],
          queries: ["--queries FILE", "Search for each record of FILE"],
          where: ["--where FIELD=VALUE", "Only records with this value; repeat it"]
        },
        "Output" => {
          output: ["-o", "--output FILE", "Write to FILE, wholly or not at all"],
          format: ["-f", "--format FORMAT", %i[table csv tsv jsonl], "table, csv, tsv or jsonl (default: by the",
                   "extension of -o; table on a terminal; else csv)"],
          bom: ["--bom", "Start with the mark by which Excel knows UTF-8"],
          title: ["--title TEXT", "The heat map's title"],
          quiet: ["-q", "--quiet", "Show no progress and no notes"],
          help: ["-h", "--help", "Show this help"],
          version: ["--version", "Show the version"]
        }
      }.freeze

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

      private

      # Names are compared with a file's, which are UTF-8 whatever the locale. A path may be any bytes.
      def as_utf8(argument) = argument.dup.force_encoding("UTF-8").then { _1.valid_encoding? ? _1 : _1.b }

      # OptionParser takes the start of a switch for the whole, unless two switches begin so.
      def spelled_out(arguments)
        switches = arguments.take_while { _1 != "--" }
        switches.map { |word| word.sub(/\A--(?:f|qu?)(?==|\z)/) { _1 == "--f" ? "--format" : "--quiet" } } +
          arguments.drop(switches.size)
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
        value = value.dup.force_encoding("UTF-8").scrub if value.is_a?(String) && !%i[output queries].include?(name)
        # OptionParser gives false for a switch whose name starts with "no".
        @values[name] = REPEATED.include?(name) ? [*@values[name], value] : value || true
      end

      def check
        refuse "name a command: #{COMMANDS.join(", ")}" unless command
        unless COMMANDS.include?(command)
          refuse "#{command.inspect} is not a command; choose from #{COMMANDS.join(", ")}"
        end
        ONLY_FOR.each do |name, takers|
          refuse "#{command} takes no #{flag(name)}" if self[name] && !takers.include?(command)
        end
        command == "search" ? check_search : check_paths
        check_numbers
      end

      def check_paths
        refuse "name a file, or pipe records to standard input" if paths.empty?
        refuse "#{command} takes one file" if %w[dedupe index].include?(command) && paths.size > 1
        refuse "give one file or two, not #{paths.size}" if paths.size > 2
        refuse "standard input can be read only once" if paths.count("-") > 1
        return unless paths.one? && (self[:other_columns] || self[:other_id])

        refuse "--other-column and --other-id need a second file"
      end

      def check_search
        refuse "name an index, and then what to search for" if paths.empty?
        refuse "give queries as arguments or with --queries, not both" if paths.size > 1 && self[:queries]
        refuse "say what to search for, or name a file with --queries" if paths.one? && !self[:queries] && $stdin.tty?
      end

      def check_numbers
        @values.slice(:top, :min_score, :memory).each do |name, number|
          refuse "#{flag(name)} must be above 0, not #{number}" unless number.positive?
          refuse "#{flag(name)} is too large" unless number < (name == :min_score ? Float::INFINITY : 2**40)
        end
        return unless self[:min_score].to_f > 1 && [nil, :cosine].include?(self[:metric])

        refuse "--min-score is #{self[:min_score]}, but no cosine is above 1; for 80%, write 0.8"
      end

      def flag(name) = name == :top ? "-k" : "--#{name.to_s.tr("_", "-").sub(/(?<=column|field)s/, "")}"
      def refuse(message) = raise(UsageError, message)
    end
  end
end
