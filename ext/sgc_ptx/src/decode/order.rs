//! Orders a function's code so that diverged lanes meet again.
//!
//! A warp always runs its lanes with the lowest program counter. They wait for each other at every join only if each
//! block comes before its successors and each loop before its exits, which compilers do not promise.

use crate::code::{Op, Spread, Step};

/// Loops nested deeper than this keep their order, which bounds the work.
const MAX_LOOP_DEPTH: usize = 16;

pub fn targets(op: &mut Op) -> &mut [usize] {
    match op {
        Op::Branch(target) => std::slice::from_mut(target),
        Op::BranchIndexed { targets, .. } => targets,
        _ => &mut [],
    }
}

fn falls_through(step: &Step) -> bool {
    step.guard.is_some() || !matches!(step.op, Op::Branch(_) | Op::BranchIndexed { .. } | Op::Return(_) | Op::Exit)
}

enum Piece {
    Block(usize),
    /// The end of the loop that this block heads, where all its back edges meet.
    Latch(usize),
}

/// Gives the steps in their new order, for a function that starts at `entry` in the program.
pub fn arrange(steps: Vec<Step>, entry: usize) -> Vec<Step> {
    let mut blocks = split(steps);
    let count = blocks.len();
    let successors = blocks.iter_mut().enumerate().map(|(index, block)| {
        let Some(last) = block.last_mut() else { return Vec::new() };
        let mut successors = targets(&mut last.op).to_vec();
        successors.extend(falls_through(last).then_some(index + 1));
        successors
    });
    let mut graph = Graph { successors: successors.collect(), state: vec![Visit::New; count], pieces: Vec::new() };
    graph.order(&[0], 0);

    // Until the end, targets are blocks, or `count` more than a block for its latch.
    let (mut code, mut starts) = (Vec::<Step>::new(), vec![None; 2 * count]);
    let mut open_loops = vec![false; count];
    for piece in &graph.pieces {
        if let &Piece::Latch(head) = piece {
            open_loops[head] = true;
        }
    }
    for piece in &graph.pieces {
        let label = match *piece {
            Piece::Block(block) => block,
            Piece::Latch(head) => count + head,
        };
        if code.last().is_some_and(|last| matches!(last.op, Op::Branch(to) if to == label && !last.counted)) {
            code.pop();
        }
        starts[label] = Some(entry + code.len());
        let jump = |to, site| Step {
            op: Op::Branch(to),
            guard: None,
            counted: false,
            spread: Spread::Always,
            is_typed: false,
            site,
        };
        let Some(block) = blocks.get_mut(label) else {
            open_loops[label - count] = false;
            code.push(jump(label - count, code.last().map(|last| last.site).unwrap_or_default()));
            continue;
        };
        let onward = block.last().filter(|last| falls_through(last)).map(|last| jump(label + 1, last.site));
        for mut step in block.drain(..).chain(onward) {
            for target in targets(&mut step.op).iter_mut().filter(|to| open_loops[**to] && starts[**to].is_some()) {
                *target += count;
            }
            code.push(step);
        }
    }
    for step in &mut code {
        step.is_typed = step.op.is_typed();
        targets(&mut step.op).iter_mut().for_each(|target| *target = starts[*target].unwrap_or(entry));
    }
    code
}

/// Cuts steps into basic blocks, and makes each branch name a block.
fn split(mut steps: Vec<Step>) -> Vec<Vec<Step>> {
    let mut leaders = vec![0];
    for (index, step) in steps.iter_mut().enumerate() {
        let ends_block = !falls_through(step) || !targets(&mut step.op).is_empty();
        leaders.extend(targets(&mut step.op).iter().copied().chain(ends_block.then_some(index + 1)));
    }
    leaders.sort_unstable();
    leaders.dedup();
    for step in &mut steps {
        targets(&mut step.op).iter_mut().for_each(|to| *to = leaders.partition_point(|leader| leader < to));
    }
    let mut steps = steps.into_iter();
    leaders.windows(2).map(|pair| steps.by_ref().take(pair[1] - pair[0]).collect()).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    New,
    /// On Tarjan's stack, at this height.
    Open(usize),
    Done,
}

struct Graph {
    successors: Vec<Vec<usize>>,
    state: Vec<Visit>,
    pieces: Vec<Piece>,
}

impl Graph {
    /// Lays out the new blocks that `roots` reach: components in topological order, and each loop likewise within.
    fn order(&mut self, roots: &[usize], depth: usize) {
        let mut components = Vec::new();
        for &root in roots {
            self.find_components(root, &mut components);
        }
        for mut component in components.into_iter().rev() {
            let head = component[0];
            self.pieces.push(Piece::Block(head));
            if component.len() == 1 {
                continue;
            }
            if depth < MAX_LOOP_DEPTH {
                component[1..].iter().for_each(|&block| self.state[block] = Visit::New);
                self.order(&self.successors[head].clone(), depth + 1);
            } else {
                component[1..].sort_unstable();
                self.pieces.extend(component[1..].iter().map(|&block| Piece::Block(block)));
            }
            self.pieces.push(Piece::Latch(head));
        }
    }

    /// Tarjan's strongly connected components, without recursion. Each starts with the block that it was entered by.
    fn find_components(&mut self, root: usize, components: &mut Vec<Vec<usize>>) {
        struct Frame {
            block: usize,
            next_edge: usize,
            lowest: usize,
        }
        let (mut stack, mut path, mut entering) = (Vec::new(), Vec::<Frame>::new(), Some(root));
        loop {
            match entering.take().map(|block| (block, self.state[block])) {
                Some((block, Visit::New)) => {
                    self.state[block] = Visit::Open(stack.len());
                    path.push(Frame { block, next_edge: 0, lowest: stack.len() });
                    stack.push(block);
                }
                Some((_, Visit::Open(height))) => {
                    path.last_mut().into_iter().for_each(|f| f.lowest = f.lowest.min(height))
                }
                _ => {}
            }
            let Some(frame) = path.last_mut() else { return };
            entering = self.successors[frame.block].get(frame.next_edge).copied();
            frame.next_edge += 1;
            if entering.is_none() {
                let (block, lowest) = (frame.block, frame.lowest);
                path.pop();
                if self.state[block] == Visit::Open(lowest) {
                    stack[lowest..].iter().for_each(|&member| self.state[member] = Visit::Done);
                    components.push(stack.split_off(lowest));
                } else if let Some(parent) = path.last_mut() {
                    parent.lowest = parent.lowest.min(lowest);
                }
            }
        }
    }
}
