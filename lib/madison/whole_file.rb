# frozen_string_literal: true

require "tempfile"

module Madison
  # Writes a file so that it is either complete or as it was before.
  #
  # @api private
  module WholeFile
    MOST_LINKS = 40

    class << self
      # Yields an IO for a temporary file beside `path`, and renames it once the block has succeeded.
      def write(path, &)
        number = descriptor(path)
        # A pipe or a device cannot be replaced, and opening a directory raises as it should.
        return replace(path, &) unless number || (File.exist?(path) && !File.file?(path))

        io = number ? File.for_fd(number, autoclose: false).dup : File.open(path, "wb")
        io.binmode.sync = true
        yield io
      rescue SystemCallError => e
        raise if e.message.b.include?(" - ") && !e.message.b.match?(%r{\.madison[^/]*\.tmp| - fd \d+\z}n)

        raise SystemCallError.new(path, e.errno), cause: nil
      ensure
        io&.close
      end

      private

      def replace(path)
        target = writable_target(path)
        Tempfile.create([".madison", ".tmp"], File.dirname(target), binmode: true) do |file|
          # With nothing left to flush, closing cannot fail on a full disk and leave the file behind.
          file.sync = true
          yield file
          file.chmod(File.exist?(target) ? File.stat(target).mode : 0o666 & ~File.umask)
          file.fsync
          File.rename(file.path, target)
        end
        File.open(File.dirname(target), &:fsync) if File.readable?(File.dirname(target))
      end

      # The open file that a name such as /dev/stdout stands for. A shell may be appending to it.
      def descriptor(path)
        MOST_LINKS.times do
          return unless File.symlink?(path)

          folder = File.realpath(File.dirname(path))
          return Integer(File.basename(path)) if File.identical?(folder, "/proc/self/fd")

          path = File.absolute_path(File.readlink(path), folder)
        end
        nil
      end

      # Follows a symbolic link, and fails under the user's name for the file rather than a temporary one.
      def writable_target(path)
        target = File.realdirpath(path)
        locked = [target, File.dirname(target)].find { File.exist?(_1) && !File.writable?(_1) }
        locked ? raise(Errno::EACCES, locked) : target
      end
    end
  end
  private_constant :WholeFile
end
