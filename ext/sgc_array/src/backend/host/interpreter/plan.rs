//! What the host makes of a program, once: lists of instructions over a few registers, each of which holds a tile.

use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use sgc_cuda::sync::Lock;

use super::lower::{Action, Lowered, Node};
use crate::program::{Interned, Level};

/// Plans that are remembered. When there are more, all are forgotten.
const CAPACITY: usize = 8192;

static PLANS: LazyLock<Lock<HashMap<u64, Arc<Plan>>>> = LazyLock::new(Lock::default);

pub struct Plan {
    /// The whole program, for tiles that hold whole rows.
    pub whole: Code,
    /// For longer rows: one pass over all the elements for each phase, and then one for the outputs of the rows.
    pub passes: Vec<Code>,
    pub rows: Code,
    pub registers: usize,
    /// The bytes in each scalar.
    pub scalar_sizes: Vec<usize>,
    pub reductions: usize,
    /// Whether a reduction gives places, so that the order of the column axes matters.
    pub finds: bool,
    pub scatters: bool,
    /// A rough time for each element, in picoseconds.
    pub cost: usize,
}

pub type Code = Vec<Instruction>;

pub struct Instruction {
    pub action: Action,
    /// The bytes in an element of its value.
    pub size: usize,
    pub per_row: bool,
    /// The registers of its operands. No register is both read and written by one instruction.
    pub operands: [usize; 3],
    pub result: usize,
    /// The access that its value is stored to, so that it may be computed in place.
    pub stored_to: Option<usize>,
}

/// The register that stands for a missing operand, and is always a repeated element.
pub const UNUSED: usize = 0;
/// Two registers that any instruction may use for itself.
pub const SPARES: [usize; 2] = [1, 2];

impl Plan {
    pub fn of(program: &Interned) -> Arc<Self> {
        let mut plans = PLANS.lock();
        if plans.len() >= CAPACITY {
            plans.clear();
        }
        plans.entry(program.id()).or_insert_with(|| Arc::new(Self::new(&Lowered::new(program)))).clone()
    }

    fn new(lowered: &Lowered) -> Self {
        let nodes = &lowered.nodes;
        let is_store = |node: &Node| matches!(node.action, Action::Store { .. } | Action::Scatter { .. });
        let pass_of = |node: &Node| match node.action {
            Action::Reduce { .. } => Some(node.phase - 1),
            _ => (is_store(node) && node.level == Level::Element).then_some(node.phase),
        };
        let passes =
            nodes.iter().filter_map(pass_of).max().filter(|_| lowered.reductions > 0).map_or(0, |last| last + 1);
        let whole = code(nodes, |node| is_store(node) || pass_of(node).is_some());
        let passes: Vec<_> = (0..passes).map(|pass| code(nodes, |node| pass_of(node) == Some(pass))).collect();
        let rows = code(nodes, |node| is_store(node) && node.level == Level::Row);
        let scalars = nodes.iter().filter(|node| matches!(node.action, Action::Scalar { .. }));
        let instructions = passes.iter().chain([&whole, &rows]).flatten();
        Self {
            registers: 1 + instructions.map(|instruction| instruction.result).max().unwrap_or(0).max(SPARES[1]),
            scalar_sizes: scalars.map(|node| node.dtype.size()).collect(),
            reductions: lowered.reductions,
            finds: nodes.iter().any(|node| matches!(node.action, Action::Reduce { finds: true, .. })),
            scatters: nodes.iter().any(|node| matches!(node.action, Action::Scatter { .. })),
            cost: lowered.cost,
            whole,
            passes,
            rows,
        }
    }
}

/// The instructions for the `wanted` nodes and all that they need. Other reductions count as finished.
fn code(nodes: &[Node], wanted: impl Fn(&Node) -> bool) -> Code {
    let finished = |node: &Node| match node.action {
        Action::Reduce { number, finds, .. } if !wanted(node) => Some(Action::Reduced { number, finds }),
        _ => None,
    };
    let operands_of = |at: usize| if finished(&nodes[at]).is_some() { &[][..] } else { &nodes[at].operands[..] };

    let (mut last_use, mut stored_to) = (vec![None; nodes.len()], vec![None; nodes.len()]);
    for (at, node) in nodes.iter().enumerate().rev() {
        if wanted(node) || last_use[at].is_some() {
            last_use[at].get_or_insert(at);
            operands_of(at).iter().for_each(|&operand| _ = last_use[operand].get_or_insert(at));
            if let Action::Store { access } = node.action
                && nodes[node.operands[0]].level == node.level
            {
                stored_to[node.operands[0]] = Some(access);
            }
        }
    }

    let (mut code, mut register_of) = (Code::new(), vec![UNUSED; nodes.len()]);
    // For each register, the last node that reads what it holds.
    let mut busy_until = vec![usize::MAX; SPARES[1] + 1];
    for (at, node) in nodes.iter().enumerate() {
        let Some(last_use) = last_use[at] else { continue };
        let result = busy_until.iter().position(|&until| until < at).unwrap_or(busy_until.len());
        busy_until.resize(busy_until.len().max(result + 1), 0);
        (busy_until[result], register_of[at]) = (last_use, result);
        code.push(Instruction {
            action: finished(node).unwrap_or(node.action),
            size: node.dtype.size(),
            per_row: node.level == Level::Row,
            operands: [0, 1, 2].map(|slot| operands_of(at).get(slot).map_or(UNUSED, |&operand| register_of[operand])),
            result,
            stored_to: stored_to[at],
        });
    }
    code
}
