//! The CPU device: a driver that runs PTX with `sgc_ptx`, and answers with the statuses of NVIDIA's driver.
//!
//! Each stream is a queue: a submission to an idle one makes a start on its work, and each query does a slice more.
//! Other threads help only within such a call, so it goes on working after `fork`.
//!
//! Each piece of work belongs to whoever queued it. Its fault is reported to them, and only their interrupt drops it.
//! What dropped work would have written is marked as lost, and so is whatever is then computed or copied from that.

mod attributes;
mod context;
mod device;
mod errors;
mod event;
mod faults;
mod function;
mod hazards;
mod lane;
mod memory;
mod module;
mod native;
mod output;
mod queues;
mod state;
mod table;
mod task;
#[cfg(test)]
mod tests;
mod texture;
mod warnings;

pub use device::Cpu;
pub use errors::lost_error;
