//! Texture and surface objects, and the texture references of modules.

use std::collections::BTreeMap;
use std::sync::Arc;

use sgc_ptx::{Edge, Purpose, Texture, Type};

use super::errors::invalid;
use crate::Result;
use crate::driver::{RawContext, Sampling, TexelShape, TexelView};

/// The handles of objects lie above those of references, and of any count that is passed by mistake.
const FIRST_HANDLE: u64 = 1 << 40;

pub type Bound = Arc<BTreeMap<u64, Texture>>;

/// The live objects. Each launch takes them all, since a kernel may find a handle anywhere.
#[derive(Default)]
pub struct Objects {
    live: Bound,
    owners: BTreeMap<u64, RawContext>,
    made: u64,
}

impl Objects {
    pub fn insert(&mut self, context: RawContext, texture: Texture) -> u64 {
        self.made += 1;
        let handle = FIRST_HANDLE + self.made;
        Arc::make_mut(&mut self.live).insert(handle, texture);
        self.owners.insert(handle, context);
        handle
    }

    pub fn remove(&mut self, handle: u64) -> Result<()> {
        self.owners.remove(&handle);
        Arc::make_mut(&mut self.live).remove(&handle).map(drop).ok_or_else(|| invalid("there is no such texture"))
    }

    pub fn remove_owned(&mut self, context: RawContext) {
        self.owners.retain(|_, owner| *owner != context);
        Arc::make_mut(&mut self.live).retain(|handle, _| self.owners.contains_key(handle));
    }

    /// What a launch sees, with its module's references.
    pub fn with(&self, references: &BTreeMap<u64, Texture>) -> Bound {
        let mut all = self.live.clone();
        references.iter().for_each(|(&handle, &texture)| _ = Arc::make_mut(&mut all).insert(handle, texture));
        all
    }
}

pub fn texel_type(format: u32) -> Result<Type> {
    Ok(match format {
        1 => Type::U8,
        2 => Type::U16,
        3 => Type::U32,
        8 => Type::S8,
        9 => Type::S16,
        10 => Type::S32,
        16 => Type::F16,
        32 => Type::F32,
        _ => return Err(invalid(format!("{format} is not an array format"))),
    })
}

pub fn object(address: u64, shape: &TexelShape, view: TexelView) -> Result<Texture> {
    let plain = |fractions| Sampling { blends: false, edges: [Edge::Border; 3], normalized: false, fractions };
    let (purpose, Sampling { blends, edges, normalized, fractions }) = match view {
        TexelView::Surface => (Purpose::Surface, plain(false)),
        TexelView::Sampled(sampling) => (Purpose::Sampling, sampling),
        TexelView::Indexed { fractions } => (Purpose::Indexing, plain(fractions)),
    };
    let (format, channels) = (texel_type(shape.format().unwrap_or(0))?, shape.channels);
    let extent = shape.extent.map(|length| length as usize);
    Ok(Texture { address, extent, format, channels, purpose, read_as_integer: !fractions, blends, normalized, edges })
}
