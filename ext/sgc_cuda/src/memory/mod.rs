//! Memory on the device and on the host.

mod addresses;
mod allocation;
pub mod host_copy;
mod host_memory;
pub mod ipc;
mod lease;
mod reclaim;
mod rectangle;
pub mod registry;
mod span;
pub(crate) mod users;

pub use allocation::Allocation;
pub use host_memory::HostMemory;
pub use reclaim::set_relief;
pub use rectangle::Rectangle;
pub use span::Span;
