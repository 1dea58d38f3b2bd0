# frozen_string_literal: true

require "fileutils"
require "json"
require "securerandom"
require "zlib"
require "madison/error"
require "madison/whole_file"

module Madison
  class Batch
    # The files of one batch: its plan, its own copy of the index, and a file for each finished band. Each is written
    # whole or not at all.
    #
    # @api private
    class Folder
      FORMAT = 1

      attr_reader :path

      def initialize(path)
        @path = File.expand_path(path)
      end

      def index_path = File.join(path, "index.madison")

      # Gives nil if there is none yet.
      def plan
        plan = JSON.parse(File.read(plan_path, encoding: "UTF-8"), symbolize_names: true)
        return plan if plan.is_a?(Hash) && plan[:format] == FORMAT

        raise Error, "#{plan_path} is not the plan of a batch that this version can run; use another folder"
      rescue Errno::ENOENT
        nil
      rescue JSON::ParserError
        raise Error, "#{plan_path} is damaged; delete the folder, and begin the batch again"
      end

      # Unless there is a plan, saves the index and then the plan that the block gives, while other processes wait.
      def prepare(index)
        FileUtils.mkdir_p(path)
        File.open(File.join(path, "lock"), "a") do |lock|
          lock.flock(File::LOCK_EX)
          next if plan

          index.save(index_path)
          text = JSON.pretty_generate({ format: FORMAT, id: SecureRandom.hex(8), **yield })
          WholeFile.write(plan_path) { _1.puts(text) }
        end
      end

      # The numbers of the bands that have files.
      def finished(id) = Dir.children(path).filter_map { _1.b[/\A#{id}-(\d+)\.band\z/, 1]&.to_i }

      def finished?(id, number) = File.exist?(band_path(id, number))

      def write(id, number, bytes)
        WholeFile.write(band_path(id, number)) { _1.write(bytes, [Zlib.crc32(bytes)].pack("L<")) }
      end

      # A damaged band is removed, so that it will be run again.
      def read(id, number)
        bytes = File.binread(band_path(id, number))
        checksum = bytes.slice!(-4, 4)
        return bytes if checksum == [Zlib.crc32(bytes)].pack("L<")

        FileUtils.rm_f(band_path(id, number))
        raise Error, "#{band_path(id, number)} was damaged, and has been removed; call enqueue to run that band again"
      end

      private

      def plan_path = File.join(path, "batch.json")
      def band_path(id, number) = File.join(path, "#{id}-#{number}.band")
    end
    private_constant :Folder
  end
end
