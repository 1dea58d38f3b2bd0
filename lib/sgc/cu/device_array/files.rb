# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      # Paths and streams.
      # @api private
      module Files
        module_function

        # Puts the path before the message of a file's fault.
        def naming(path)
          yield
        rescue ArgumentError => e
          raise ArgumentError, "#{File.path(path)}: #{e.message}", cause: nil
        end

        # The bytes that are left in a stream, if it can tell.
        def remaining(io)
          knows = io.is_a?(File) ? io.stat.file? : defined?(::StringIO) && io.is_a?(::StringIO)
          [io.size - io.pos, 0].max if knows
        end

        # A stream is put in binary mode, in which no encoding changes its bytes.
        def write(target, parts)
          is_stream = target.respond_to?(:write) && target.respond_to?(:flush)
          return File.open(File.path(target), "wb") { |file| file.write(*parts) } unless is_stream

          target.binmode if target.respond_to?(:binmode)
          parts.each { |part| target.write(part) }
        end

        # Yields a new file to write, which then takes the place of the old. So a failure leaves that whole.
        def replacing(target, &)
          path = File.path(target)
          return File.open(path, "wb", &) if File.exist?(path) && !File.file?(path)

          path = File.realpath(path) if File.exist?(path)
          draft = "#{path}.#{Random.new_seed % (10**9)}.part"
          File.open(draft, "wbx", File.exist?(path) ? File.stat(path).mode : 0o666, &)
          File.rename(draft, path)
        ensure
          File.delete(draft) if draft && File.exist?(draft)
        end
      end
      private_constant :Files

      class << self
        # Reads a NumPy `.npy` file, in either byte order and either C or Fortran order.
        #
        # @param source [String, Pathname, IO] a path, or a stream of any encoding, which is left at the array's end
        # @return [DeviceArray]
        # @raise [ArgumentError] if the file is damaged or truncated, or holds a type that is not in {DTYPES}
        def load_npy(source, managed: false)
          unless source.respond_to?(:read) && source.respond_to?(:eof?)
            return File.open(File.path(source), "rb") { |file| Files.naming(source) { load_npy(file, managed:) } }
          end

          placed(Arrays.read_npy(source, Files.remaining(source)).contiguous, managed)
        end

        private

        def _load(bytes)
          require "stringio"
          load_npy(StringIO.new(bytes))
        end
      end

      # Waits for the elements, and writes them as a NumPy `.npy` file. bfloat16 is written as JAX writes it.
      #
      # @param target [String, Pathname, IO] a path, or a stream, which is put in binary mode
      # @return [self]
      def save_npy(target)
        Files.write(target, npy_parts)
        self
      end

      private

      def npy_parts = [Arrays.npy_header(self), to_binary]

      def _dump(_depth) = npy_parts.join
    end
  end
end
