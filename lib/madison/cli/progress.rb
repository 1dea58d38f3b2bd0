# frozen_string_literal: true

module Madison
  class CLI
    # A progress bar on one line of standard error, drawn only if that is a terminal.
    class Progress
      CELLS = 30
      SECONDS_BETWEEN_DRAWS = 0.1

      def initialize(wanted)
        @visible = wanted && $stderr.tty?
        @step = nil
        @started = now
        @drawn_at = nil
      end

      def to_proc = method(:call).to_proc

      # Begins a step of the work, whose name is shown before the bar.
      def of(step)
        @step = step
        @started = now
        self
      end

      def call(done, total)
        return unless @visible && total.positive? && (!@drawn_at || now - @drawn_at >= SECONDS_BETWEEN_DRAWS)

        @drawn_at = now
        bar = ("#" * (CELLS * done / total)).ljust(CELLS, "-")
        step = "#{@step} " if @step
        counts = "#{100 * done / total}%  #{done}/#{total}"
        $stderr.write("\r#{step}[#{bar}] #{counts}#{time_left(done, total)}\e[K")
      end

      # Wipes the bar, so that something else can be written. The next call draws it again.
      def clear
        $stderr.write("\r\e[K") if @drawn_at
        @drawn_at = nil
      end

      private

      def time_left(done, total)
        elapsed = now - @started
        "  #{(elapsed * (total - done) / done).ceil} s left" if elapsed > 1 && done.positive?
      end

      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end
  end
end
