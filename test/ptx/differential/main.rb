# frozen_string_literal: true

# What `rake ptx:record` and `rake ptx:diff` run. A process has one device, so `diff` runs the CPU's in a child.
ENV["SGC_DEVICE"] = ARGV.first == "cpu" ? "cpu" : "gpu"

require "rbconfig"
require_relative "answers"
require_relative "comparison"

forms = Differential::Answers.every_form
case ARGV.first
when "record" then Differential::Answers.record
when "cpu" then $stdout.binmode.write(*Differential::Answers.compute(forms))
when "diff"
  lib = File.expand_path("../../../lib", __dir__)
  differing = IO.popen([RbConfig.ruby, "-I", lib, __FILE__, "cpu"], "rb") do |cpu|
    forms.zip(Differential::Answers.compute(forms)).count do |form, gpu|
      lines = Differential::Comparison.differences(form, cpu.read(gpu.bytesize), gpu)
      puts lines.first(3), "(#{lines.size} cases)" if lines.any?
      lines.any?
    end
  end
  puts "#{differing} of #{forms.size} forms differ"
  exit differing.zero?
else abort "usage: #{$PROGRAM_NAME} record|diff"
end
