//! Textures and surfaces, as the driver's seam describes them.

use crate::DType;

pub use sgc_ptx::Edge;

/// What a CUDA array holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TexelShape {
    pub dtype: DType,
    pub channels: u8,
    /// The texels along x, y and z; 0 for an axis that it lacks.
    pub extent: [u32; 3],
}

impl TexelShape {
    pub fn axes(&self) -> usize {
        self.extent.iter().take_while(|&&length| length > 0).count()
    }

    pub fn row_bytes(&self) -> u64 {
        u64::from(self.extent[0]) * u64::from(self.channels) * self.dtype.size() as u64
    }

    pub fn bytes(&self) -> u64 {
        self.row_bytes() * u64::from(self.extent[1].max(1)) * u64::from(self.extent[2].max(1))
    }

    /// Its `CUarray_format`, if it has one.
    pub fn format(&self) -> Option<u32> {
        Some(match self.dtype {
            DType::UInt8 => 1,
            DType::UInt16 => 2,
            DType::UInt32 => 3,
            DType::Int8 => 8,
            DType::Int16 => 9,
            DType::Int32 => 10,
            DType::Float16 => 16,
            DType::Float32 => 32,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampling {
    /// Whether neighbouring texels are blended.
    pub blends: bool,
    /// For x, y and z.
    pub edges: [Edge; 3],
    /// Whether coordinates run from 0 to 1.
    pub normalized: bool,
    /// Whether integers are read as fractions of their range.
    pub fractions: bool,
}

/// The kinds of object through which a kernel reaches texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TexelView {
    Surface,
    Sampled(Sampling),
    /// Of linear memory, for `tex1Dfetch`.
    Indexed {
        fractions: bool,
    },
}
