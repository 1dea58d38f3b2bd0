# frozen_string_literal: true

module SGC
  class Profile
    # What the CPU device has counted at one line of a kernel's source. Each count is of what a whole warp does.
    class Line
      COUNTS = %i[instructions sectors uncoalesced bank_conflicts divergent_branches].freeze
      HEADINGS = ["Instructions", "Sectors", "Uncoalesced", "Bank conflicts", "Divergent branches"].freeze
      private_constant :COUNTS, :HEADINGS

      # @return [String, nil] nil for code that has no line information
      attr_reader :file

      # @return [Integer, nil]
      attr_reader :line

      # @return [Integer] PTX instructions
      attr_reader :instructions

      # @return [Integer] the 32-byte sectors of global memory that were moved
      attr_reader :sectors

      # @return [Integer] the accesses to global memory that moved more sectors than their values fill
      attr_reader :uncoalesced

      # @return [Integer] the extra passes that accesses to shared memory took
      attr_reader :bank_conflicts

      # @return [Integer] the branches at which the lanes of a warp parted
      attr_reader :divergent_branches

      class << self
        private

        # One for each place, in order.
        def merge(lines)
          places = lines.group_by { [_1.file, _1.line] }.sort_by { |(file, line), _| [file.to_s, line.to_i] }
          places.map { |place, alike| new(*place, *COUNTS.map { |count| alike.sum(&count) }) }.freeze
        end

        def table(lines)
          return [] if lines.empty?

          rows = [[*HEADINGS, "Line"], *lines.map { [*_1.to_h.values_at(*COUNTS), _1.place] }]
          widths = rows.transpose.map { |column| column.map { _1.to_s.size }.max }
          align = ->(counts) { counts.zip(widths).map { |count, width| count.to_s.rjust(width) } }
          [*rows.map { |*counts, place| [*align.call(counts), place].join("  ") }, ""]
        end
      end

      # @api private
      def initialize(file, line, *counts)
        @file = file.freeze
        @line = line
        @instructions, @sectors, @uncoalesced, @bank_conflicts, @divergent_branches = counts
        freeze
      end

      # @return [String] such as "transpose.cu:12"
      def place = file ? "#{file}:#{line}" : "(no line)"

      # @return [Hash{Symbol => String, Integer, nil}]
      def to_h = [:file, :line, *COUNTS].to_h { [_1, public_send(_1)] }

      # @return [String]
      def inspect = "#<#{self.class} #{place} #{COUNTS.map { "#{_1}=#{public_send(_1)}" }.join(" ")}>"
    end
  end
end
