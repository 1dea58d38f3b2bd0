# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      class << self
        # Reads a NumPy `.npy` file, in either byte order and either C or Fortran order.
        #
        # @param source [String, Pathname, IO] a path, or a stream that is read to its end
        # @return [DeviceArray]
        # @raise [ArgumentError] if the file is damaged or truncated, or holds a type that is not in {DTYPES}
        def load_npy(source, managed: false)
          stream = source.respond_to?(:read) && source.respond_to?(:eof?)
          array = from_npy(stream ? source.read : File.binread(source), stream ? nil : File.path(source))
          placed(array, managed)
        end

        private

        def from_npy(bytes, path)
          Arrays.parse_npy(bytes).contiguous
        rescue ArgumentError => e
          raise path ? ArgumentError.new("#{path}: #{e.message}") : e, cause: nil
        end

        def _load(bytes) = from_npy(bytes, nil)
      end

      # Waits for the elements, and writes them as a NumPy `.npy` file.
      #
      # @param target [String, Pathname, IO] a path or a stream
      # @return [self]
      def save_npy(target)
        parts = npy_parts
        if target.respond_to?(:write) && target.respond_to?(:flush)
          parts.each { |part| target.write(part) }
        else
          File.open(File.path(target), "wb") { |file| file.write(*parts) }
        end
        self
      end

      private

      def npy_parts = [Arrays.npy_header(self), to_binary]

      def _dump(_depth) = npy_parts.join
    end
  end
end
