//! A [`Driver`] that fails on cue and counts live handles, for the tests of error paths.
//!
//! It wraps the chosen driver only when `SGC_INJECT_FAULTS` is set.

use std::sync::Arc;

use sgc_ptx::LostBytes;

use super::host_work::{HostOp, HostWork, Region};
use super::interface::Driver;
use super::op::{GraphPlan, Op};
use super::texels::{TexelShape, TexelView};
use super::types::*;
use crate::host::Caller;
use crate::sync::Lock;
use crate::{Error, Result};

static PLAN: Lock<Plan> = Lock::new(Plan { countdown: None, status: 0, failed: None, live: 0 });

struct Plan {
    countdown: Option<u64>,
    status: u32,
    failed: Option<&'static str>,
    live: i64,
}

/// Makes the call after the next `calls` fail with `status`.
pub fn arm(calls: u64, status: u32) {
    let mut plan = PLAN.lock();
    (plan.countdown, plan.status, plan.failed) = (Some(calls), status, None);
}

/// Withdraws the cue, and gives the name of the call that failed, if one did.
pub fn disarm() -> Option<&'static str> {
    let mut plan = PLAN.lock();
    plan.countdown = None;
    plan.failed.take()
}

/// Handles made and not released. One that goes with its context still counts.
pub fn live_handles() -> i64 {
    PLAN.lock().live
}

pub(super) struct Faulty(Box<dyn Driver>);

impl Faulty {
    pub fn new(driver: Box<dyn Driver>) -> Self {
        Self(driver)
    }
}

/// `change` is what the call does to the count of live handles. A release happens even when it reports a failure.
fn pass<T>(name: &'static str, change: i64, call: impl FnOnce() -> Result<T>) -> Result<T> {
    let failure = {
        let mut plan = PLAN.lock();
        let due = plan.countdown == Some(0);
        plan.countdown = plan.countdown.and_then(|calls| calls.checked_sub(1));
        due.then(|| {
            plan.failed = Some(name);
            Error::cuda(plan.status, format!("{name} failed on cue"))
        })
    };
    if let Some(failure) = failure.as_ref().filter(|_| change >= 0) {
        return Err(failure.clone());
    }
    let value = call()?;
    PLAN.lock().live += change;
    failure.map_or(Ok(value), Err)
}

macro_rules! forward {
    ($($change:literal, [$($unsafety:tt)?] $name:ident($($arg:ident: $type:ty),*) -> $result:ty;)*) => {$(
        $($unsafety)? fn $name(&self, $($arg: $type),*) -> Result<$result> {
            // SAFETY: where the method is unsafe, its caller meets the same contract.
            pass(stringify!($name), $change, || $($unsafety)? { self.0.$name($($arg),*) })
        }
    )*};
}

impl Driver for Faulty {
    fn is_gpu(&self) -> bool {
        self.0.is_gpu()
    }

    fn context_abandon(&self, context: RawContext, waiter: Option<Caller>) {
        self.0.context_abandon(context, waiter);
    }

    fn host_lost_bytes(&self, host: usize) -> Option<Arc<LostBytes>> {
        self.0.host_lost_bytes(host)
    }

    forward! {
        0, [] context_bind(context: RawContext) -> ();
        0, [] version() -> i32;
        0, [] device_count() -> i32;
        0, [] device_name(device: i32) -> String;
        0, [] device_attribute(device: i32, attribute: u32) -> i32;
        0, [] device_memory(device: i32) -> u64;
        0, [] device_can_access_peer(device: i32, peer: i32) -> bool;
        0, [] device_set_flags(device: i32, flags: u32) -> ();
        1, [] context_create(device: i32, flags: Option<u32>) -> RawContext;
        -1, [] context_destroy(context: RawContext, primary_of: Option<i32>) -> ();
        0, [] context_get(context: RawContext, setting: ContextSetting) -> u64;
        0, [] context_set(context: RawContext, setting: ContextSetting, value: u64) -> ();
        0, [] context_peer_access(context: RawContext, peer: RawContext, enable: bool) -> ();
        0, [] context_synchronize(context: RawContext) -> ();
        0, [] context_report_fault(context: RawContext, living_threads: &[u64]) -> ();
        0, [] memory_info(context: RawContext) -> (u64, u64);
        1, [] memory_allocate(context: RawContext, bytes: u64, kind: MemoryKind) -> Addresses;
        -1, [] memory_free(context: RawContext, address: u64, bytes: u64, kind: MemoryKind) -> ();
        0, [] memory_trim(context: RawContext) -> ();
        1, [] memory_export(context: RawContext, bytes: u64) -> (u64, IpcHandle);
        1, [] memory_import(context: RawContext, handle: &IpcHandle) -> u64;
        1, [] texels_create(context: RawContext, shape: &TexelShape) -> u64;
        1, [] texels_view(context: RawContext, memory: u64, shape: &TexelShape, view: TexelView) -> u64;
        1, [unsafe] host_register(context: RawContext, host: usize, bytes: usize) -> u64;
        -1, [] host_unregister(context: RawContext, host: usize) -> ();
        1, [unsafe] module_load(context: RawContext, loading: &Loading) -> (RawModule, String);
        -1, [] module_unload(context: RawContext, module: RawModule) -> ();
        0, [] module_function(context: RawContext, module: RawModule, symbol: &str) -> RawFunction;
        0, [] module_global(context: RawContext, module: RawModule, symbol: &str) -> (u64, u64);
        0, [] module_texref(context: RawContext, module: RawModule, symbol: &str) -> RawTexRef;
        0, [] texref_set(context: RawContext, texref: RawTexRef, texture: &Texture) -> u64;
        0, [] function_get(context: RawContext, function: RawFunction, attribute: u32) -> i32;
        0, [] function_set(context: RawContext, function: RawFunction, setting: FunctionSetting, value: i32) -> ();
        0, [] function_params(context: RawContext, function: RawFunction, count: Option<usize>) -> Option<Vec<(u32, u32)>>;
        0, [] function_occupancy(context: RawContext, function: RawFunction, block: u32, shared: u32) -> u32;
        0, [] stream_priorities(context: RawContext) -> (i32, i32);
        1, [] stream_create(context: RawContext, flags: u32, priority: i32) -> RawStream;
        -1, [] stream_destroy(context: RawContext, stream: RawStream) -> ();
        0, [] stream_query(context: RawContext, stream: RawStream) -> bool;
        0, [] stream_wait_event(context: RawContext, stream: RawStream, event: RawEvent) -> ();
        1, [] event_create(context: RawContext, flags: u32) -> RawEvent;
        -1, [] event_destroy(context: RawContext, event: RawEvent) -> ();
        0, [] event_record(context: RawContext, event: RawEvent, stream: RawStream) -> ();
        0, [] event_query(context: RawContext, event: RawEvent) -> bool;
        0, [] event_elapsed_ms(context: RawContext, start: RawEvent, stop: RawEvent) -> f32;
        0, [unsafe] submit(context: RawContext, stream: RawStream, op: &Op<'_>) -> ();
        0, [unsafe] upload(context: RawContext, stream: RawStream, to: u64, from: HostRange) -> ();
        0, [unsafe] download(context: RawContext, stream: RawStream, to: HostRange, from: u64) -> ();
        0, [unsafe] host_work_try(context: RawContext, stream: RawStream, work: &dyn HostWork, at: &[Region]) -> bool;
        0, [] host_work_advance(context: RawContext, stream: RawStream) -> bool;
        0, [] host_work_lose(context: RawContext, stream: RawStream, op: &Arc<HostOp>) -> ();
        1, [unsafe] graph_create(context: RawContext, plan: &GraphPlan) -> RawGraph;
        -1, [] graph_destroy(context: RawContext, graph: RawGraph) -> ();
        0, [unsafe] graph_launch(context: RawContext, graph: RawGraph, stream: RawStream, plan: Option<&GraphPlan>) -> ();
    }
}
