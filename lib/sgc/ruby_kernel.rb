# frozen_string_literal: true

require "sgc/native"
require "sgc/ruby_kernel/source"

# The ways to write kernels in Ruby.
module SGC
  # A kernel written in Ruby. It is compiled when it is called, once for each combination of types.
  #
  # @!method call(*arguments, threads: nil, grid: nil, block: nil, shared: 0, stream: nil, cooperative: false)
  #   Queues a launch. The keywords are those of {CU::CUFunction#call}.
  #   @raise [KernelError] if the block cannot be compiled for these arguments
  #   @return [nil]
  # @!method source(*arguments, **keywords)
  #   @return [String] the CUDA C that {#call} would run
  class RubyKernel < Native::Launchable
    # A kernel with the keywords of its launches, as {RubyKernel#bind} gives it.
    class Launcher
      # @api private
      def initialize(kernel, keywords)
        @kernel = kernel
        @keywords = keywords
      end

      # Queues a launch.
      #
      # @return [nil]
      def call(*arguments) = @kernel.call(*arguments, **@keywords)
    end

    # @return [String] what errors and profiles call it
    attr_reader :name

    # @api private
    def initialize(source, name, checked)
      super()
      @source = source
      @name = name
      @checked = checked
      adopt(source.parsed, source.reader, name, checked)
    end

    # @return [Boolean] whether bad indices and the like raise
    def checked? = @checked

    # @return [RubyKernel] the same kernel, as `checked: false` makes it
    def unchecked = RubyKernel.new(@source, name, false)

    # @return [Launcher] one whose `call` takes the arguments alone
    def bind(**keywords) = Launcher.new(self, keywords)

    # @return [String]
    def inspect = "#<#{self.class} #{name} #{@source&.place}>"

    private

    def initialize_copy(_other) = adopt(@source.parsed, @source.reader, @name, @checked)
  end

  # A function that kernels call as `function.(x)`. It is inlined, and so takes any types.
  class RubyFunction < Native::Closure
    # @api private
    def initialize(source, name = "function", checked: true, passing: false)
      super()
      @source = source
      adopt(source.parsed, passing ? source.passing_reader : source.reader, name, checked)
    end

    # Runs it as plain Ruby.
    #
    # @return [Object]
    def call(*arguments) = to_proc.call(*arguments)
    alias [] call

    # @return [Proc]
    def to_proc = @source.to_proc

    # @return [String]
    def inspect = "#<#{self.class} #{@source&.place}>"

    private

    def initialize_copy(_other) = adopt(@source.parsed, @source.reader, "function", true)
  end

  # What the extension calls for a Proc that a kernel uses.
  module Native
    def self.kernel_function(block) = RubyFunction.new(KernelSource.of(nil, nil, block), passing: true)
  end

  # Makes a kernel of a block. docs/ruby-kernels.md describes the Ruby that it may contain.
  #
  # @example
  #   saxpy = SGC.kernel do |a, x, y|
  #     i = thread_index
  #     y[i] += a * x[i] if i < y.size
  #   end
  #   saxpy.call(2.0, x, y, threads: y.size)
  # @param code [String, nil] the Ruby of a block, as in `"|x| x[0] = 1"`, if no block is given
  # @param checked [Boolean] whether bad indices, division by zero and the like raise at the next wait
  # @param name [String, Symbol, nil] for errors and profiles; by default, the variable that the kernel is assigned to
  # @param binding [Binding, nil] where `code` finds the variables that it captures
  # @return [RubyKernel]
  # @raise [KernelError] if the source cannot be had, or has a construct that kernels lack
  def self.kernel(code = nil, checked: true, name: nil, binding: nil, &block)
    raise TypeError, "checked: is true or false, not #{checked.inspect}" unless [true, false].include?(checked)
    raise TypeError, "name: is a String or a Symbol, not #{name.inspect}" unless name in nil | String | Symbol

    source = KernelSource.of(code, binding, block)
    RubyKernel.new(source, KernelSource.utf8((name || source.name || "kernel").to_s), checked)
  end

  # Makes a function for kernels, which reach it through a variable, a constant or an argument.
  #
  # @example
  #   square = SGC.function { |x| x * x }
  #   squares = SGC.kernel { |a| a[thread_index] = square.(thread_index) }
  # @param code [String, nil] as for {kernel}
  # @param binding [Binding, nil] as for {kernel}
  # @return [RubyFunction]
  def self.function(code = nil, binding: nil, &block) = RubyFunction.new(KernelSource.of(code, binding, block))
end
