//! The short way to pack a kernel's arguments: small numbers and settled arrays, which need no Ruby code and no holding.

use std::sync::Arc;

use magnus::Value;
use sgc_cuda::signature::{Param, ParamKind};
use sgc_cuda::{Context, DType, Fit, Function, Stream};

use crate::array;
use crate::support::scalar::small_number;

/// What was worked out beforehand of each parameter.
#[derive(Clone)]
pub struct Packer(Box<[Slot]>);

#[derive(Clone, Copy)]
struct Slot {
    offset: u8,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Int32,
    Float32,
    /// Any other number of four bytes.
    Narrow(DType),
    /// A number of eight.
    Wide(DType),
    /// A bit for each dtype that it takes, and the bits that must be zero in its address.
    Pointer {
        dtypes: u32,
        misaligned: u8,
    },
}

type Block = [u8; Stream::SHORT_BLOCK];

impl Packer {
    /// None for a kernel that takes anything else.
    pub fn of(function: &Function) -> Option<Self> {
        function.params()?.iter().map(Slot::of).collect::<Option<_>>().map(Self)
    }

    /// Gives up at any other value, a mistake included.
    #[inline(always)]
    pub fn pack(&self, context: &Arc<Context>, values: &[Value], block: &mut Block) -> Option<()> {
        if values.len() != self.0.len() {
            return None;
        }
        for (slot, &value) in self.0.iter().zip(values) {
            let number = |dtype| small_number(value)?.encode(dtype, Fit::Exact).ok();
            let place = &mut block[usize::from(slot.offset)..];
            match slot.kind {
                Kind::Int32 => *place.first_chunk_mut()? = (number(DType::Int32)? as u32).to_le_bytes(),
                Kind::Float32 => *place.first_chunk_mut()? = (number(DType::Float32)? as u32).to_le_bytes(),
                Kind::Narrow(dtype) => *place.first_chunk_mut()? = (number(dtype)? as u32).to_le_bytes(),
                Kind::Wide(dtype) => *place.first_chunk_mut()? = number(dtype)?.to_le_bytes(),
                Kind::Pointer { dtypes, misaligned } => {
                    let (address, dtype) = array::settled(value, context)?;
                    let fits = dtypes >> dtype as u32 & 1 == 1 && address as u8 & misaligned == 0;
                    *place.first_chunk_mut()? = fits.then_some(address)?.to_le_bytes();
                }
            }
        }
        Some(())
    }
}

impl Slot {
    fn of(param: &Param) -> Option<Self> {
        let kind = match (param.kind, param.size) {
            (ParamKind::Scalar(DType::Int32), _) => Kind::Int32,
            (ParamKind::Scalar(DType::Float32), _) => Kind::Float32,
            (ParamKind::Scalar(dtype), 4) => Kind::Narrow(dtype),
            (ParamKind::Scalar(dtype), 8) => Kind::Wide(dtype),
            (ParamKind::Pointer(pointee), 8) => Kind::Pointer {
                dtypes: DType::ALL.into_iter().map(|dtype| u32::from(pointee.accepts(dtype)) << dtype as u32).sum(),
                misaligned: (pointee.alignment() - 1).try_into().ok()?,
            },
            _ => return None,
        };
        Some(Self { offset: param.offset.try_into().ok()?, kind })
    }
}
