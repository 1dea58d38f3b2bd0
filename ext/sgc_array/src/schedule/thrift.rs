//! Finding memory when the device is full.

use std::sync::{Arc, Weak};

use foldhash::{HashMap, HashSet};
use sgc_cuda::Context;
use sgc_cuda::sync::Lock;

use super::draft::{Draft, Visit};
use super::frame::Frame;
use crate::graph::Node;
use crate::program::Kind;

/// The nodes that arrays were given while they were pending, oldest first, each with the id of its context.
static DEFERRED: Lock<Vec<(Weak<Node>, u64)>> = Lock::new(Vec::new());

pub fn remember(context: &Context, node: &Arc<Node>) {
    let mut deferred = DEFERRED.lock();
    if deferred.len() == deferred.capacity() {
        deferred.retain(|(node, _)| node.upgrade().is_some_and(|node| node.is_owned() && !node.is_ready()));
        let room = deferred.len().max(64);
        deferred.reserve(room);
    }
    deferred.push((Arc::downgrade(node), context.id()));
}

/// What the arrays of a context may still have pending, oldest first.
pub fn deferred(context: &Context) -> Vec<Weak<Node>> {
    let deferred = DEFERRED.lock();
    deferred.iter().filter(|(_, of)| *of == context.id()).map(|(node, _)| node.clone()).collect()
}

/// Whether evaluating a node may let go of more memory than it takes.
pub fn would_save(root: &Arc<Node>) -> bool {
    let (mut seen, mut stack, mut orphaned) = (HashSet::default(), root.operands().into_vec(), 0);
    while let Some(node) = stack.pop() {
        if seen.insert(Arc::as_ptr(&node)) {
            orphaned += if node.is_ready() && !node.is_owned() { node.bytes() } else { 0 };
            stack.extend(node.operands());
        }
    }
    root.is_small() || orphaned > root.bytes()
}

/// An input that the root can be written over: nothing else will read it, and each element is read where it lies.
pub fn donor(draft: &Draft, frame: &Frame, root: &Arc<Node>) -> Option<Arc<Node>> {
    if draft.program.steps.iter().any(|step| matches!(step.kind, Kind::Reduce(_) | Kind::Gather { .. })) {
        return None;
    }
    // The holders of each node, less those that this program accounts for.
    let mut others = HashMap::<*const Node, isize>::default();
    for Visit { node, .. } in &draft.visits {
        *others.entry(Arc::as_ptr(node)).or_insert(Arc::strong_count(node) as isize) -= 1;
    }
    let mut seen = HashSet::default();
    let nodes: Vec<&Arc<Node>> =
        draft.visits.iter().map(|v| &v.node).filter(|node| seen.insert(Arc::as_ptr(node))).collect();
    // Each comes before its operands. One that lives on keeps its hold on them, unless it is the root.
    for &node in nodes.iter().rev() {
        if Arc::ptr_eq(node, root) || others[&Arc::as_ptr(node)] == 0 {
            node.operands().iter().for_each(|operand| *others.entry(Arc::as_ptr(operand)).or_default() -= 1);
        }
    }
    let lies_in_place = |node| draft.visits.iter().all(|v| !Arc::ptr_eq(&v.node, node) || v.map == frame.target);
    let is_alike = |node: &Node| node.is_ready() && (node.dtype, node.size) == (root.dtype, root.size);
    nodes.into_iter().find(|node| is_alike(node) && others[&Arc::as_ptr(node)] == 0 && lies_in_place(node)).cloned()
}
