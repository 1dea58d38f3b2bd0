# frozen_string_literal: true

require "rubycu"
require "zlib"
require_relative "forms"
require_relative "matrices"
require_relative "textures"

module Differential
  # What a device computes for the forms, and what a GPU computed when `rake ptx:record` was last run.
  #
  # The file has a checksum of each exact form's results, and all the results of each approximate one.
  module Answers
    PATH = File.expand_path("../../fixtures/ptx/gpu_answers.gz", __dir__)
    FORMS_PER_KERNEL = 64

    class << self
      def every_form = Forms.all + Matrices.all + Textures.all

      # Each form's results on the chosen device. Programs come last.
      def compute(forms)
        programs, forms = forms.partition { _1.is_a?(Program) }
        operands = SGC::CU::DeviceArray.from(Operands.packed, dtype: :uint64)
        forms.each_slice(FORMS_PER_KERNEL).flat_map do |slice|
          results = SGC::CU::DeviceArray.zeros(slice.size * Operands::CASES, dtype: :uint64)
          kernel = SGC::CU::CUModule.new.load_data(Differential.kernel(slice)).function("forms")
          kernel.call(operands, results, grid: Operands::CASES / 256, block: 256)
          results.to_binary.unpack("a#{Operands::CASES * 8}" * slice.size)
        end + programs.map(&:compute)
      end

      def summary(form, results) = form.bound ? results : [Zlib.crc32(results)].pack("L<")

      # The GPU's {summary}, or nil if the form or the operands have changed since.
      def recorded(form)
        @recorded ||= Zlib.gunzip(File.binread(PATH)).then do |bytes|
          entries = {}
          entries.store(*read_entry(bytes)) until bytes.empty?
          entries
        end
        @recorded[key(form)]
      end

      def record(path = PATH)
        raise "recording needs a GPU: set SGC_DEVICE=gpu" unless SGC.gpu?

        forms = every_form
        entries = forms.zip(compute(forms)).map do |form, results|
          summary(form, results).then { |bytes| [key(form), bytes.bytesize, bytes].pack("L<S<a*") }
        end
        File.binwrite(path, Zlib.gzip(entries.join, level: Zlib::BEST_COMPRESSION))
      end

      private

      def key(form) = Zlib.crc32([form.code, form.result, *form.sources].join(" "), operands_checksum)
      def operands_checksum = @operands_checksum ||= Zlib.crc32(Operands.packed)

      def read_entry(bytes)
        key, size = bytes.slice!(0, 6).unpack("L<S<")
        [key, bytes.slice!(0, size)]
      end
    end
  end
end
