//! What to write instead of the constructs that kernels do not have.

use ruby_prism::Node::{self, *};

pub const NO_HASHES: &str = "a kernel has no Hashes and no keyword arguments; use positional arguments, variables, or an Array such as `[x, y]`";
pub const NO_PROCS: &str = "a kernel cannot make a Proc or a method; define it outside with `helper = SGC.function { |x| ... }`, and write `helper.(x)`";
pub const NO_RESCUE: &str =
    "a kernel cannot rescue; test with `if` first, or rescue in the program, at the wait that follows the launch";

pub fn advice(node: &Node) -> &'static str {
    match node {
        HashNode { .. } | KeywordHashNode { .. } => NO_HASHES,
        LambdaNode { .. } | DefNode { .. } => NO_PROCS,
        RescueModifierNode { .. } | RetryNode { .. } => NO_RESCUE,
        RationalNode { .. } => "a kernel has no Rationals; write a Float, such as `1.0 / 3`",
        RegularExpressionNode { .. }
        | InterpolatedRegularExpressionNode { .. }
        | MatchWriteNode { .. }
        | InterpolatedSymbolNode { .. }
        | XStringNode { .. }
        | InterpolatedXStringNode { .. } => {
            "a kernel cannot work on text; pass its bytes with `DeviceArray.from(text.bytes, dtype: :uint8)`"
        }
        CaseMatchNode { .. } | MatchPredicateNode { .. } | MatchRequiredNode { .. } => {
            "a kernel has no pattern matching; use `case` with `when`, or `a, b = pair`"
        }
        InstanceVariableWriteNode { .. }
        | InstanceVariableOperatorWriteNode { .. }
        | InstanceVariableOrWriteNode { .. }
        | InstanceVariableAndWriteNode { .. }
        | InstanceVariableTargetNode { .. }
        | GlobalVariableWriteNode { .. }
        | GlobalVariableOperatorWriteNode { .. }
        | GlobalVariableOrWriteNode { .. }
        | GlobalVariableAndWriteNode { .. }
        | GlobalVariableTargetNode { .. }
        | ClassVariableWriteNode { .. }
        | ClassVariableOperatorWriteNode { .. }
        | CallOperatorWriteNode { .. }
        | CallTargetNode { .. } => {
            "a kernel cannot change the program's variables or objects; use a local variable, or put the result in a DeviceArray"
        }
        ConstantWriteNode { .. } | ConstantPathWriteNode { .. } | ClassNode { .. } | ModuleNode { .. } => {
            "a kernel cannot define a constant; define it outside, or use a local variable"
        }
        SelfNode { .. } | SuperNode { .. } | ForwardingSuperNode { .. } => {
            "a kernel has no `self`; put the value in a local variable before the kernel, and use that"
        }
        YieldNode { .. } => "a kernel cannot yield; pass it an `SGC.function`, and write `function.(x)`",
        SplatNode { .. } => "a kernel cannot collect the rest with `*`; name each part",
        RedoNode { .. } | FlipFlopNode { .. } => "a kernel does not have this; use `while` and a variable",
        _ => {
            "a kernel does not have this construct; it has numbers, arrays, variables, conditions, loops and functions"
        }
    }
}
