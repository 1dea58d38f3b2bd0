# frozen_string_literal: true

require "tempfile"

module Madison
  # Writes a file so that it is either complete or as it was before.
  #
  # @api private
  module WholeFile
    class << self
      # Yields an IO for a temporary file beside `path`, and renames it once the block has succeeded.
      def write(path, &)
        # A pipe or a device cannot be replaced, and opening a directory raises as it should.
        return File.open(path, "wb", &) if File.exist?(path) && !File.file?(path)

        target = writable_target(path)
        Tempfile.create([".madison", ".tmp"], File.dirname(target), binmode: true) do |file|
          yield file
          file.chmod(File.exist?(target) ? File.stat(target).mode : 0o666 & ~File.umask)
          file.fsync
          File.rename(file.path, target)
        end
        File.open(File.dirname(target), &:fsync) if File.readable?(File.dirname(target))
      end

      private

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
