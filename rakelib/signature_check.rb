# frozen_string_literal: true

# Preloaded into a run of the tests by `rake rbs:test`. It wraps the methods that sig/ declares in rbs's own runtime
# checker, and appends each call that does not fit to the file that SGC_RBS_REPORT names.

require "rbs"
require "rbs/test"

# The tests pass wrong arguments on purpose, so only calls that return are held to their signatures.
module SignatureCheck
  REPORT = ENV.fetch("SGC_RBS_REPORT")
  # Enough to see each use of a method in a test, without slowing loops that call it a million times.
  CHECKS_PER_TEST = 20

  loader = RBS::EnvironmentLoader.new.tap { _1.add(path: Pathname("sig")) }
  TESTER = RBS::Test::Tester.new(env: RBS::Environment.from_loader(loader).resolve_type_names)
  CALLS = Hash.new(0)

  # rbs 2 has no name for this operator's wrapper.
  RBS::Test::Hook::OPERATORS[:**] ||= "power"

  def self.report(line) = File.write(REPORT, "#{line}\n", mode: "a")

  # Run before each test, so that it sees what was loaded on demand, and methods defined by the extension.
  def self.install
    CALLS.clear
    @pending ||= TESTER.env.class_decls.keys.map(&:to_s).grep(/\A::(SGC|Madison)\b/)
    @pending.reject! do |name|
      loaded(name)&.tap { |target| TESTER.install!(target, sample_size: 10, unchecked_classes: []) }
    end
  end

  def self.loaded(name)
    found = name.delete_prefix("::").split("::").reduce(Object) do |scope, part|
      scope.const_get(part, false) if scope&.const_defined?(part, false) && !scope.autoload?(part)
    end
    found if "::#{found&.name}" == name
  end

  def call(receiver, trace)
    return unless trace.method_call.return? && trace.block_calls.all?(&:return?)

    method = "#{definition.type_name}#{format_method_name(trace.method_name)}"
    return if (CALLS[method] += 1) > CHECKS_PER_TEST

    SignatureCheck.report("checked #{method}") if CALLS[method] == 1
    super
  rescue RBS::Test::Tester::TypeError => e
    SignatureCheck.report("mismatch #{method} #{e.message.scrub.tr("\n", " ")[0, 400]}")
  end

  # rbs would run each Enumerator to its end and keep the values, and some of the tests' give billions.
  module LeaveEnumerators
    def value(object, type)
      wanted = type.is_a?(RBS::Types::ClassInstance) && type.name.to_s == "::Enumerator"
      wanted ? Enumerator === object : super
    end
  end

  # Puts the hooks in place.
  module BeforeEachTest
    def before_setup
      SignatureCheck.install
      super
    end
  end
end

# With all of rbs's objects to mark on each allocation, a test under GC.stress would take hours.
GC.define_singleton_method(:stress=) { |_on| nil }

require "minitest"
require "minitest/test"
Minitest::Test.prepend(SignatureCheck::BeforeEachTest)
RBS::Test::TypeCheck.prepend(SignatureCheck::LeaveEnumerators)
RBS::Test::Tester::MethodCallTester.prepend(SignatureCheck)
