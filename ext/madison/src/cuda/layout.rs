//! The kernels' parameters, laid out as the files of kernels/madison declare them.

use bytemuck::{Pod, Zeroable};

pub(super) const THREADS: usize = 256;
pub(super) const WARPS: usize = THREADS / 32;
/// Hits that fit in a block's shared memory.
pub(super) const SHARED_HITS: usize = 512;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Rows {
    pub rows: u64,
    pub cells: u64,
    pub first_cell: u64,
    pub first: u32,
    pub count: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Scoring {
    pub largest_norm: f64,
    pub weights: u64,
    pub metric: u64,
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
    pub scoring: Scoring,
    pub out: u64,
    pub spill: u64,
    pub capacity: u64,
    pub floor: u64,
    pub k: u32,
    pub exclusion: u32,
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
    pub signatures: u64,
    pub shares: u64,
    pub tabled: u32,
    pub tiles: u32,
    pub tile_bits: u32,
    pub lanes: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Build {
    pub rows: Rows,
    pub index: Index,
    pub omitted: u64,
    pub counts: u64,
    pub columns: u32,
    pub places: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Tuning {
    pub seeds: u32,
    pub rarity: u32,
    pub share: f32,
    pub crowd: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Round {
    pub queries: u64,
    pub corpus: u64,
    pub marks: u64,
    pub passed: u64,
    pub order: u64,
    pub count: u32,
    pub query_strips: u32,
    pub first_strip: u32,
    pub strips: u32,
    pub steps: u32,
    pub pitch: u32,
    pub error: f32,
    pub padding: u32,
}
