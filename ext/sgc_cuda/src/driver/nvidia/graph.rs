//! The driver's graphs: making one from a plan, and changing its operations between replays.

use super::api::{Api, KernelNode, cu, out};
use super::submit::{submit, with_params};
use crate::Result;
use crate::driver::{GraphPlan, NON_BLOCKING, Op};

const CAPTURE_RELAXED: u32 = 2;
const SET_DEPENDENCIES: u32 = 1;

pub struct Graph {
    executable: usize,
    /// The graph that it was made from, which only one with varying operations keeps.
    source: Option<usize>,
    /// For each varying operation: its node, and its [`Op::operands`] as the executable has them.
    varying: Vec<(usize, Vec<u8>)>,
}

/// Captures the operations on a stream of its own. Gives the graph, and the nodes that each operation ends in, unless
/// the plan is a fixed chain.
///
/// # Safety
/// As for [`crate::driver::Driver::graph_create`], with the context bound.
unsafe fn capture(api: &Api, plan: &GraphPlan) -> Result<(usize, Vec<Vec<usize>>)> {
    let stream = out(|stream| cu!(api, cuStreamCreateWithPriority(stream, NON_BLOCKING, 0)))?;
    let (needs_nodes, mut ends) = (!plan.varying.is_empty() || !plan.is_chain(), Vec::<Vec<usize>>::new());
    let add = |(op, after): &(Op, &[usize])| {
        if needs_nodes {
            let mut nodes: Vec<_> = after.iter().flat_map(|&earlier| ends[earlier].clone()).collect();
            nodes.sort_unstable();
            nodes.dedup();
            // SAFETY: the driver reads that many nodes, which are of this capture.
            unsafe { api.cuStreamUpdateCaptureDependencies(stream, nodes.as_ptr(), nodes.len(), SET_DEPENDENCIES) }?;
        }
        // SAFETY: the caller vouches for the operations.
        unsafe { submit(api, stream, op) }?;
        if needs_nodes {
            ends.push(latest_nodes(api, stream)?);
        }
        Ok(())
    };
    let captured = cu!(api, cuStreamBeginCapture_v2(stream, CAPTURE_RELAXED))
        .map(|()| (plan.steps.iter().try_for_each(add), out(|graph| cu!(api, cuStreamEndCapture(stream, graph)))));
    let _ = cu!(api, cuStreamDestroy_v2(stream));
    match captured? {
        (Ok(()), graph) => Ok((graph?, ends)),
        (Err(error), graph) => {
            let _ = graph.and_then(|graph| cu!(api, cuGraphDestroy(graph)));
            Err(error)
        }
    }
}

fn latest_nodes(api: &Api, stream: usize) -> Result<Vec<usize>> {
    let (mut nodes, mut count) = (std::ptr::null(), 0);
    cu!(api, cuStreamGetCaptureInfo_v2(stream, &mut 0, &mut 0, &mut 0, &mut nodes, &mut count))?;
    // SAFETY: the driver has given that many nodes, which stay until the next call on the stream.
    Ok((0..count).map(|index| unsafe { *nodes.add(index) }).collect())
}

impl Graph {
    /// # Safety
    /// As for [`capture`].
    pub unsafe fn build(api: &Api, plan: &GraphPlan) -> Result<Self> {
        // SAFETY: the caller meets the same contract.
        let (graph, ends) = unsafe { capture(api, plan) }?;
        let executable = out(|executable| cu!(api, cuGraphInstantiateWithFlags(executable, graph, 0)));
        let source = (executable.is_ok() && !plan.varying.is_empty()).then_some(graph);
        if source.is_none() {
            let _ = cu!(api, cuGraphDestroy(graph));
        }
        let node = |&step: &usize| (ends[step].first().copied().unwrap_or(0), plan.steps[step].0.operands());
        Ok(Self { executable: executable?, source, varying: plan.varying.iter().map(node).collect() })
    }

    /// Gives later replays the plan's operations. `alone` is held while a graph is captured.
    ///
    /// # Safety
    /// As for [`capture`]. The plan differs from the one that it was built from only in its varying operations.
    pub unsafe fn update<G>(&mut self, api: &Api, plan: &GraphPlan, alone: impl FnOnce() -> G) -> Result<()> {
        for (&step, (node, operands)) in plan.varying.iter().zip(&mut self.varying) {
            match plan.steps[step].0 {
                op if op.operands() == *operands => {}
                Op::Launch { function, geometry, params, offsets, .. } => {
                    let (function, grid, block, shared) = (function.0, geometry.grid, geometry.block, geometry.shared);
                    with_params(params, offsets, |params, extra| {
                        let kernel = KernelNode { function, grid, block, shared, params, extra };
                        // SAFETY: the driver copies the parameters, which the caller vouches for, before it returns.
                        unsafe { api.cuGraphExecKernelNodeSetParams(self.executable, *node, &kernel) }
                    })?;
                    *operands = params.to_vec();
                }
                _ => {
                    let _alone = alone();
                    // SAFETY: the caller meets the same contract.
                    return unsafe { self.update_whole(api, plan) };
                }
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Self::update`].
    unsafe fn update_whole(&mut self, api: &Api, plan: &GraphPlan) -> Result<()> {
        // SAFETY: the caller meets the same contract.
        let (graph, _) = unsafe { capture(api, plan) }?;
        let updated = cu!(api, cuGraphExecUpdate(self.executable, graph, &mut 0, &mut 0));
        let _ = cu!(api, cuGraphDestroy(graph));
        for (&step, (_, operands)) in plan.varying.iter().zip(&mut self.varying) {
            *operands = if updated.is_ok() { plan.steps[step].0.operands() } else { Vec::new() };
        }
        // The driver refuses some changes, such as a copy from another kind of memory.
        // SAFETY: as above.
        updated.or_else(|_| std::mem::replace(self, unsafe { Self::build(api, plan) }?).destroy(api))
    }

    pub fn launch(&self, api: &Api, stream: usize) -> Result<()> {
        cu!(api, cuGraphLaunch(self.executable, stream))
    }

    pub fn destroy(&self, api: &Api) -> Result<()> {
        let _ = self.source.map(|source| cu!(api, cuGraphDestroy(source)));
        cu!(api, cuGraphExecDestroy(self.executable))
    }
}
