//! Memory on the device and on the host.

mod allocation;
mod host_memory;
mod reclaim;
pub mod registry;
mod span;

pub use allocation::Allocation;
pub use host_memory::HostMemory;
pub(crate) use reclaim::{Garbage, HOST_PRESSURE, Pressure};
pub(crate) use span::Memory;
pub use span::Span;

/// A byte count as people read it.
pub fn human(bytes: u64) -> String {
    let units = [("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)];
    match units.into_iter().find(|(_, shift)| bytes >> shift > 0) {
        Some((unit, shift)) => format!("{:.1} {unit}", bytes as f64 / (1_u64 << shift) as f64),
        None => format!("{bytes} bytes"),
    }
}
