AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false
  Exclude: ["target/**/*", "fuzz/target/**/*", "tmp/**/*", "pkg/**/*", ".carry/**/*"]

Style/StringLiterals:
  EnforcedStyle: double_quotes
Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes

# Programs, old and new, `include SGC::CU` at the top level.
Style/MixinUsage:
  Exclude: ["examples/**/*", "bench/**/*", "bin/*"]

# The original API fixes names such as `get_name` and `set_param`, and `launch_kernel`'s nine arguments.
Naming/AccessorMethodName:
  Enabled: false
Metrics/ParameterLists:
  CountKeywordArgs: false
  Max: 9
Naming/MethodParameterName:
  MinNameLength: 1
Naming/VariableNumber:
  Enabled: false
Naming/FileName:
  Exclude: ["lib/sgc-ruby-cuda.rb"]

Metrics/AbcSize:
  Max: 25
  Exclude: ["test/**/*", "bench/**/*", "examples/numo/*"]
Metrics/MethodLength:
  Max: 20
  CountAsOne: [array, hash, heredoc]
  Exclude: ["test/**/*"]
Metrics/ClassLength:
  Max: 200
  Exclude: ["test/**/*"]
Metrics/ModuleLength:
  Max: 200
  CountAsOne: [array, hash, heredoc]
Metrics/BlockLength:
  Exclude: ["test/**/*", "bench/**/*", "rakelib/**/*", "*.gemspec"]
Metrics/CyclomaticComplexity:
  Max: 10
Metrics/PerceivedComplexity:
  Max: 10

# `Class === value` is safe for a BasicObject, which has no `is_a?`.
Style/CaseEquality:
  AllowOnConstant: true

# These files reopen classes and modules that are documented where they are first defined.
Style/Documentation:
  Exclude: ["lib/sgc/cu/device_array/*.rb", "lib/sgc/linalg/*.rb", "lib/sgc/numo/**/*.rb", "test/**/*"]

# Kernels call a function as `f.(x)`.
Style/LambdaCall:
  Exclude: ["test/ruby_kernel/*"]

# The library of Ruby kernels defines `zero?`, `loop` and `Integer()` themselves, has no block arguments, and must tell
# `!(a < b)` from `a >= b` for NaN.
Style/NumericPredicate:
  Exclude: ["kernels/ruby/*"]
Style/ExplicitBlockArgument:
  Exclude: ["kernels/ruby/*"]
Style/InverseMethods:
  Exclude: ["kernels/ruby/*"]
Style/InfiniteLoop:
  Exclude: ["kernels/ruby/*"]
Naming/MethodName:
  Exclude: ["kernels/ruby/*"]
