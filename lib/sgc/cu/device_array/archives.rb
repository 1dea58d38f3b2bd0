# frozen_string_literal: true

module SGC
  module CU
    class DeviceArray
      class << self
        # Reads a NumPy `.npz` archive, compressed or not.
        #
        # @param path [String, Pathname]
        # @return [Hash{String => DeviceArray}]
        # @raise [ArgumentError] if the file is damaged, or an array would not fit on the device
        def load_npz(path)
          File.open(File.path(path), "rb") do |file|
            file.read(1)
            Files.naming(path) { Arrays.read_npz(file.path).to_h.transform_values(&:contiguous) }
          end
        end

        # Waits for the arrays, and writes them as an `.npz` archive. A failure leaves any old file whole.
        #
        # @param arrays [Hash{String, Symbol => DeviceArray, Array}] they may also be given as keywords
        # @param compress [Boolean]
        # @return [nil]
        def save_npz(path, arrays = {}, compress: false, **more)
          pairs = named(arrays, more)
          Files.replacing(path) { |file| Arrays.write_npz(file.path, pairs, compress) }
          nil
        end

        # Reads a safetensors file, one array at a time.
        #
        # @param path [String, Pathname]
        # @return [Hash{String => DeviceArray}]
        # @raise [ArgumentError] if the file is damaged, has a dtype not in {DTYPES}, or would not fit on the device
        def load_safetensors(path)
          File.open(File.path(path), "rb") do |file|
            Files.naming(path) do
              json = file.read(Arrays.safetensors_header_length(file.read(8).to_s, file.size))
              Arrays.safetensors_entries(json.to_s, file.size - file.pos).to_h do |name, dtype, shape, bytes|
                [name, from_binary(file.read(bytes).to_s, shape, dtype:)]
              end
            end
          end
        end

        # Waits for the arrays, and writes them as a safetensors file. A failure leaves any old file whole.
        #
        # @param arrays [Hash{String, Symbol => DeviceArray, Array}] they may also be given as keywords
        # @param metadata [Hash{String => String}] notes for the file's header
        # @return [nil]
        # @raise [TypeError] for complex128, which the format lacks
        def save_safetensors(path, arrays = {}, metadata: {}, **more)
          raise TypeError, "metadata: must be a Hash of Strings, not #{metadata.class}" unless Hash === metadata

          pairs = named(arrays, more)
          header, order = Arrays.safetensors_header(pairs, metadata.map { |pair| pair.map(&:to_s) })
          Files.replacing(path) do |file|
            file.write(header)
            order.each { |place| file.write(pairs[place].last.to_binary) }
          end
          nil
        end

        private

        def named(arrays, more)
          raise TypeError, "expected a Hash of names and arrays, not #{arrays.class}" unless arrays.is_a?(Hash)

          pairs = [*arrays, *more].map do |name, array|
            raise TypeError, "a name is a String or a Symbol, not #{name.inspect}" unless name in String | Symbol

            [name.to_s.encode(Encoding::UTF_8), Arguments.array(array)]
          end
          twice, = pairs.map(&:first).tally.find { |_, count| count > 1 }
          twice ? raise(ArgumentError, "the name #{twice.inspect} is given twice") : pairs
        end
      end
    end
  end
end
