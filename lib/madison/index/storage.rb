# frozen_string_literal: true

require "madison/error"
require "madison/native"
require "madison/whole_file"

module Madison
  class Index
    # An index's file: reading it, replacing it, and keeping other writers out meanwhile.
    #
    # @api private
    module Storage
      # What tells one file under a name from the next.
      Stamp = Struct.new(:path, :identity) do
        def self.of(path, stat) = new(File.expand_path(path), [stat.dev, stat.ino, stat.size, stat.mtime])
        def stale? = File.exist?(path) && Stamp.of(path, File.stat(path)) != self
      end

      class << self
        # Gives the snapshot and the file's stamp.
        def read(path)
          raise Error, "it is a #{File.ftype(path)}, and an index is a file" unless File.stat(path).file?

          File.open(path, "rb") { [Native::MadisonSnapshot.map(_1, name(path)), Stamp.of(path, _1.stat)] }
        rescue Error => e
          raise Error, "#{name(path)}: #{e.message}", cause: nil
        end

        # Gives the new file's stamp.
        def write(snapshot, path)
          raise Error, "Index.update saves #{name(path)} when its block ends; do not save it there" if held?(path)

          replace(snapshot, path)
        end

        def replace(snapshot, path)
          stamp = nil
          WholeFile.write(path) do |file|
            snapshot.write(file)
            stamp = Stamp.of(path, file.stat)
          end
          stamp
        rescue SystemCallError => e
          raise SystemCallError.new(path, e.errno), cause: nil
        end

        # The lock is on the file itself, and goes with the process if that is killed.
        def locked(path)
          raise Error, "#{name(path)} is being updated by an outer block, which this one would wait for" if held?(path)

          file = lock(path)
          held << file
          yield
        ensure
          held.delete(file)
          file&.flock(File::LOCK_UN)
          file&.close
        end

        private

        def name(path) = path.dup.force_encoding("UTF-8").scrub
        def held = Thread.current[:madison_locked_files] ||= []
        def held?(path) = held.any? { File.identical?(_1, path) }

        # Whoever had the lock may have replaced the file, and then it is the new one that has to be locked.
        def lock(path)
          loop do
            file = File.open(path, "r+b")
            # Waiting in flock would stop every fiber of the thread.
            sleep(0.005) until file.flock(File::LOCK_EX | File::LOCK_NB)
            return file.tap { file = nil } if File.identical?(file, path)
          ensure
            file&.close
          end
        end
      end
    end
    private_constant :Storage
  end
end
