//! The devices, behind one trait.

#![allow(unsafe_code)]

mod cpu;
pub mod faulty;
mod host_work;
mod interface;
mod nvidia;
mod op;
mod select;
mod texels;
mod types;

pub(crate) use cpu::lost_error;
pub(crate) use host_work::{HostOp, Region};
pub use host_work::{HostWork, Usage};
pub(crate) use interface::Driver;
pub use op::Geometry;
pub(crate) use op::{GraphPlan, Op, Peers, Place};
pub(crate) use select::{chosen, forked, of_host};
pub use select::{gpu_selected, note_leaks, survey, version};
pub use texels::{Edge, Sampling, TexelShape, TexelView};
pub use types::*;
