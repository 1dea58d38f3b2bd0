# frozen_string_literal: true

require "tempfile"

module Madison
  # The original kernels' source with its macros filled in, as temporary files.
  #
  # @api private
  module KernelLib
    SOURCE = File.expand_path("../../kernels/madison/original.cu", __dir__)

    # Holding a Tempfile keeps it on disk until the program ends.
    @files = {}
    @lock = Mutex.new

    def self.path(macros)
      @lock.synchronize do
        @files[macros] = write(macros) unless @files[macros] && File.exist?(@files[macros].path)
        @files[macros].path
      end
    end

    private_class_method def self.write(macros)
      file = Tempfile.new(["madison", ".cu"])
      file.write(*macros.map { |name, value| "#define #{name} #{value}\n" }, File.read(SOURCE))
      file.tap(&:close)
    end
  end
  private_constant :KernelLib
end
