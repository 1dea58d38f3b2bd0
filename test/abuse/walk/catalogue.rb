# frozen_string_literal: true

module Walk
  # Every public method of the gem, found by reflection so that a new one is walked without being listed here.
  class Catalogue
    # `owner` is the receiver itself if `singleton`, and otherwise the receiver's class.
    Entry = Struct.new(:owner, :singleton, :name, :parameters) do
      def to_s = "#{owner}#{singleton ? "." : "#"}#{name}"
    end

    # What Ruby gives every object, and the walk tries too.
    UNIVERSAL = %i[dup clone inspect hash freeze marshal].freeze

    NEED_OTHER_GEMS = %i[to_numo].freeze

    # How much less often than others a method is drawn: the first match counts. Those that take long, or that end
    # what the rest need, are rare.
    WEIGHTS = {
      /CUContext[.#](create|destroy|detach)|[.#](reset|exit)\z/ => SGC.gpu? ? 0.02 : 0.2,
      /\.compile|\.link|[.#]map\z|prepare_kernel_lib|heatmap|load_lib_file|unload_all|#freeze/ => 0.02,
      /Error|Enum/ => 0.01, /Record/ => 0.02, /#(clone|hash|marshal)|\.allocate/ => 0.2, /DeviceArray/ => 0.1,
      /Buffer/ => 0.3, /CUFunction#(call|launch)|CudaFunction|Memory\./ => 3, // => 1
    }.freeze

    attr_reader :entries

    # @param extras [Array<Class>] classes whose names are not public, though their instances are
    def initialize(extras)
      @entries = (owners + extras).uniq.flat_map { |owner| singleton_entries(owner) + instance_entries(owner) }
      total = 0
      @bounds = @entries.map { |entry| total += weight(entry) }
    end

    def draw(rng)
      point = rng.rand(@bounds.last)
      @entries[@bounds.bsearch_index { |bound| bound > point }]
    end

    private

    def owners
      spaces = [SGC::CU, SGC::Cuda, SGC::Memory]
      named = spaces.flat_map { |space| space.constants(false).sort.map { space.const_get(_1) } }.grep(Module)
      [SGC, *spaces, *named, Madison::Matrix, Madison::Dimension].reject { |owner| owner < Exception }
    end

    def singleton_entries(owner)
      names = owner.singleton_methods - Object.singleton_methods - [:included]
      names = [] if owner.name == "SGC::Address" # Its name is private.
      names |= %i[new allocate].select { owner.respond_to?(_1) }
      names.sort.map do |name|
        method = owner.method(name)
        method = owner.instance_method(:initialize) if name == :new && method.owner == Class
        Entry.new(owner, true, name, method.parameters)
      end
    end

    def instance_entries(owner)
      return [] unless owner.is_a?(Class) && owner.respond_to?(:new)

      foreign = Object.ancestors + [Enumerable]
      own = (owner.public_instance_methods - NEED_OTHER_GEMS).sort.map { owner.instance_method(_1) }
      own.reject! { foreign.include?(_1.owner) }
      own.map { Entry.new(owner, false, _1.name, _1.parameters) } + UNIVERSAL.map { Entry.new(owner, false, _1, []) }
    end

    def weight(entry)
      label = "#{entry} #{entry.owner.ancestors.map(&:name).grep(/\ASGC::(Enum|Record)\z/).join}".strip
      WEIGHTS.find { |pattern, _| pattern.match?(label) }.last
    end
  end
end
