//! Short looks under a node, on which the choice to fuse it rests.

use crate::graph::{Node, Work};
use crate::program::Cost;

/// Whether computing a node again costs no more than keeping it: a few cheap operations on one array.
pub fn is_repeatable(node: &Node) -> bool {
    fn fits(node: &Node, size: u64, operations: &mut u32, arrays: &mut u32) -> bool {
        let spend = |left: &mut u32| left.checked_sub(1).map(|rest| *left = rest).is_some();
        if node.is_ready() {
            return node.size < size || spend(arrays);
        }
        let is_cheap = match node.work {
            Work::Scalar(_) | Work::Position | Work::View(_) | Work::Pair | Work::Part(_) => true,
            Work::Cast => spend(operations),
            Work::Apply(operation) => operation.cost() == Cost::Cheap && spend(operations),
            _ => false,
        };
        is_cheap && node.operands().iter().all(|operand| fits(operand, size, operations, arrays))
    }
    fits(node, node.size, &mut 4, &mut 1)
}

/// The row length of a reduction that is pending under a node, with only element-wise work and views between.
pub fn row_length(node: &Node) -> Option<u64> {
    fn search(node: &Node, budget: &mut u32) -> Option<u64> {
        *budget = budget.checked_sub(1).filter(|_| node.above_reduction && !node.is_ready())?;
        match node.work {
            Work::Reduce { length, .. } => Some(length),
            Work::Gather(_) => None,
            _ => node.operands().iter().find_map(|operand| search(operand, budget)),
        }
    }
    search(node, &mut 64)
}
