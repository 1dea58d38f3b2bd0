# frozen_string_literal: true

module Walk
  # One call, with its receiver and arguments.
  Call = Struct.new(:entry, :receiver, :args, :options) do
    def perform(&)
      return Marshal.load(Marshal.dump(receiver)) if entry.name == :marshal

      receiver.public_send(entry.name, *args, **options, &)
    end

    # The gem trusts a bare host address, and does what it is told however long that takes.
    def left_out? = bare_host_address? || endless? || (SGC.gpu? && huge_pinned_request?)

    # Whether the result is, or can be made, a bare host address.
    def unsafe_result?
      %i[ref read_pointer].include?(entry.name) ||
        (receiver.respond_to?(:members) && !%i[new to_ptr dup clone].include?(entry.name))
    end

    def to_s
      words = args.map { show(_1) } + options.map { |name, value| "#{name}: #{show(value)}" }
      "#{entry}(#{words.join(", ")})"
    end

    private

    def bare_host_address?
      pointing = receiver == SGC::Memory::MemoryPointer || entry.name == :ptr= ||
                 (entry.name == :[]= && args.first == :ptr)
      pointing && args.last.is_a?(Integer) && args.last.positive?
    end

    def endless?
      return large?(args) if entry.name == :output_scores

      (entry.name.match?(/launch|\Acall\z/) && numbers([options, args]).intersect?(Arguments::LARGE)) ||
        (entry.owner == SGC::Cuda::Dim3 && numbers(args).intersect?(Arguments::LARGE))
    end

    def huge_pinned_request?
      (entry.name == :limit= || entry.name == :set_limit || [options, *args].grep(Hash).any? { pinned?(_1) }) &&
        large?([args, options])
    end

    def pinned?(hash) = hash.slice(:managed, :page_locked, :mapped).values.any?
    def large?(value) = numbers(value).any? { _1.abs > 4096 }

    def numbers(value, depth = 4)
      case value
      when Array, Hash then depth.zero? ? [] : value.to_a.flat_map { numbers(_1, depth - 1) }
      when Numeric then [value]
      else value.respond_to?(:to_int) ? [value.to_int] : []
      end
    end

    # Without calling the gem, which might change what happens next.
    def show(value, depth = 2)
      case value
      when Array then depth.zero? ? "[...]" : "[#{value.map { show(_1, depth - 1) }.join(", ")}]"
      when Numeric, Symbol, String, Range, Hash, true, false, nil then value.inspect[0, 40]
      else "<#{value.class}>"
      end
    end
  end
end
