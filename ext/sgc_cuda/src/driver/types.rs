//! The handles and plain values that cross the driver's seam.

macro_rules! handles {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub usize);
    )*};
}

handles!(RawContext, RawStream, RawEvent, RawModule, RawFunction, RawTexRef, RawGraph);

impl RawStream {
    /// The legacy default stream: it is ordered with every stream that was made without [`NON_BLOCKING`].
    pub const DEFAULT: Self = Self(0);
}

/// The stream flag that lifts the ordering with the default stream.
pub const NON_BLOCKING: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// `cuMemAlloc`. Freeing it may wait for the device.
    Plain,
    /// Allocated and freed in the order of the default stream, without waiting.
    Pooled,
    /// Shared with the host. Freeing it may wait for the device.
    Managed,
    /// This and the rest have calls of their own that make them, and freeing them may wait for the device.
    Exported,
    /// Another process's exported memory.
    Imported,
    /// A CUDA array, whose handle stands for its address.
    Texels,
    /// A texture object, likewise.
    Texture,
    /// A surface object, likewise.
    Surface,
}

/// What lets another process open exported memory.
pub type IpcHandle = [u8; 64];

/// The options of the driver's compiler that take a number, as `CUjit_option` numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JitOption {
    MaxRegisters = 0,
    ThreadsPerBlock = 1,
    OptimizationLevel = 7,
    Target = 9,
    FallbackStrategy = 10,
}

/// The code of a module.
#[derive(Clone, Copy)]
pub struct Loading<'a> {
    /// Each is PTX, a cubin or one fat binary, and has a name for messages.
    pub images: &'a [(String, Vec<u8>)],
    /// Whether they are linked. Otherwise there is one.
    pub links: bool,
    /// If there are any, even none, the compiler also says what it made.
    pub options: Option<&'a [(JitOption, u32)]>,
}

/// Memory that both sides can reach, under each side's address.
#[derive(Clone, Copy, Debug)]
pub struct Addresses {
    pub device: u64,
    /// Null unless the memory is managed.
    pub host: usize,
}

/// Host memory by its address. Others may be using it, so it is never made a slice.
#[derive(Clone, Copy, Debug)]
pub struct HostRange {
    pub address: usize,
    pub len: usize,
}

/// A number that a context holds.
#[derive(Clone, Copy, Debug)]
pub enum ContextSetting {
    /// A `CUlimit`.
    Limit(u32),
    CacheConfig,
    /// Read only.
    ApiVersion,
}

/// A number that a kernel holds.
#[derive(Clone, Copy, Debug)]
pub enum FunctionSetting {
    /// A `CUfunction_attribute`.
    Attribute(u32),
    /// Write only.
    CacheConfig,
}

/// The whole state of a texture reference.
#[derive(Clone, Copy, Debug, Default)]
pub struct Texture {
    /// The address and length of the linear memory bound to it.
    pub memory: Option<(u64, u64)>,
    pub address_modes: [u32; 3],
    pub filter_mode: u32,
    pub flags: u32,
    /// A `CUarray_format` and a number of channels, if set.
    pub format: Option<(u32, u32)>,
}

/// The numbers of the device attributes that this crate reads.
pub(crate) mod attribute {
    pub const MAX_BLOCK_DIM_X: u32 = 2;
    pub const MAX_GRID_DIM_X: u32 = 5;
    pub const MULTIPROCESSORS: u32 = 16;
    pub const MAJOR: u32 = 75;
    pub const MINOR: u32 = 76;
    pub const CONCURRENT_MANAGED_ACCESS: u32 = 89;
    pub const MAX_SHARED_OPT_IN: u32 = 97;
    pub const CLUSTER_LAUNCH: u32 = 120;
}
