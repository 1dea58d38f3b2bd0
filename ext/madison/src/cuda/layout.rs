//! The kernels' parameters, laid out as kernels/madison.cu declares them.

use bytemuck::{Pod, Zeroable};

pub(super) const THREADS: u32 = 256;
/// Hits that fit in a block's shared memory.
pub(super) const SHARED_HITS: usize = 512;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Rows {
    pub rows: u64,
    pub entries: u64,
    pub first_entry: u64,
    pub first: u32,
    pub count: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Index {
    pub starts: u64,
    pub postings: u64,
    pub posting_rows: u64,
    pub tile_ends: u64,
    pub peaks: u64,
    pub heads: u64,
    pub tabled: u32,
    pub tiles: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Pair {
    pub hit: crate::hit::Hit,
    pub query: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Job {
    pub queries: Rows,
    pub corpus: Rows,
    pub index: Index,
    pub out: u64,
    pub spill: u64,
    pub capacity: u64,
    pub floor: u64,
    pub largest_norm: f64,
    pub k: u32,
    pub metric: u32,
    pub exclusion: u32,
    pub lanes: u32,
}
