# frozen_string_literal: true

require "sgc/cu/module"

module SGC
  module CU
    class CUModule # rubocop:disable Style/Documentation
      # The starts of cubins and objects, of static libraries and of fat binaries, and PTX's first directive.
      IMAGE = /\A(?:\x7FELF|!<arch>\n|\x50\xED\x55\xBA)|^\s*\.version\s+\d/n
      private_constant :IMAGE

      class << self
        # Compiles and links several pieces into one module, in which they see each other's `__device__` functions and
        # variables.
        #
        # @param parts [Array<String, Pathname>] a String is CUDA C, PTX, a cubin, a fat binary, or an object file or
        #   static library from `nvcc -dc`. A Pathname names a file of any of those
        # @param options [Hash] as for {compile}, for each piece of CUDA C
        # @return [CUModule]
        # @raise [CUCompileError, CUInvalidImageError] the second if a name is defined twice, or nowhere
        def link(*parts, **options)
          named = parts.flatten.each_with_index.map do |part, index|
            String === part ? [source_text(part), "part#{index + 1}.cu"] : [read(part), File.path(part)]
          end
          link_named(named, **options)
        end

        # As {link}, for files.
        #
        # @param paths [Array<String, Pathname>]
        # @return [CUModule]
        def link_files(*paths, **options) = link_named(paths.flatten.map { [read(_1), File.path(_1)] }, **options)

        private

        def link_named(parts, instantiate: [], **options)
          raise ArgumentError, "there is nothing to link" if parts.empty?

          sources = parts.map(&:first).reject { IMAGE.match?(_1.b) }
          instances = Array(instantiate).map(&:to_s).group_by { home_of(_1, sources) }
          described = parts.map do |bytes, name|
            [bytes, sources.include?(bytes), settings(**options, name:, instantiate: instances.fetch(bytes, []))]
          end
          new.tap { _1.send(:native_link, described) }
        end

        # The first source that names an instance's template, which may otherwise be in any one's header.
        def home_of(instance, sources)
          template = instance[/\w+(?=\s*(?:<|\z))/].to_s
          sources.find { _1.b.match?(/\b#{template}\b/) } || sources.first
        end
      end
    end
  end
end
