//! What code is compiled for.

use crate::libraries::Hardware;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// A cubin for this compute capability, or PTX if NVRTC is too old to know it.
    Gpu { major: i32, minor: i32 },
    /// PTX for `compute_80`, with line numbers.
    Cpu,
}

impl Target {
    /// The card, with the driver that is in use.
    pub fn hardware(self) -> Option<Hardware> {
        let Self::Gpu { major, minor } = self else { return None };
        let driver = crate::driver::chosen().ok().filter(|driver| driver.is_gpu());
        Some(Hardware { driver: driver.and_then(|driver| driver.version().ok()), capability: (major, minor) })
    }
}

/// What a compiler's `-arch` is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Architecture {
    Machine(i32),
    /// PTX, for a card that is newer than the compiler.
    Virtual(i32),
    Cpu(i32),
}

impl Architecture {
    /// The CPU device is 8.0, but runs the clusters and the vector atomics that CUDA's headers keep for 9.0.
    const CPU_NEWEST: Self = Self::Cpu(90);

    pub fn of_card(card: i32, known: &[i32]) -> Option<Self> {
        let nearest = known.iter().copied().filter(|&known| known <= card).max()?;
        Some(if nearest == card { Self::Machine(card) } else { Self::Virtual(nearest) })
    }

    pub fn of_cpu<'a>(mut texts: impl Iterator<Item = &'a [u8]>) -> Self {
        const SIGNS: [&str; 3] = ["this_cluster", "cluster_group", "__cluster"];
        let has_clusters = |text| SIGNS.iter().any(|sign| String::from_utf8_lossy(text).contains(sign));
        if texts.any(has_clusters) { Self::CPU_NEWEST } else { Self::Cpu(80) }
    }

    /// What to try if a source does not compile for this.
    pub fn fallback(self) -> Option<Self> {
        (self.is_of_cpu() && self != Self::CPU_NEWEST).then_some(Self::CPU_NEWEST)
    }

    pub fn is_of_cpu(self) -> bool {
        matches!(self, Self::Cpu(_))
    }
}

impl std::fmt::Display for Architecture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Machine(number) => write!(f, "sm_{number}"),
            Self::Virtual(number) | Self::Cpu(number) => write!(f, "compute_{number}"),
        }
    }
}
